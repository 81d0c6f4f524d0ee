//! Charts and the report page that every mode shares.
//!
//! A [`Page`] is one HTML file with no scripts and nothing to fetch. It holds text, tables and [`Chart`]s, which
//! [`heat_map`], [`bars`], [`lanes`], [`lines`] and [`scatter`] draw as SVG and [`pictures`] makes of [`Picture`]s.
//! All text is escaped, so a user's label stays text.

mod axis;
mod bars;
mod heat_map;
mod lanes;
mod lines;
mod page;
mod pictures;
mod scatter;

pub use bars::bars;
pub use heat_map::heat_map;
pub use lanes::{Lane, lanes};
pub use lines::{Line, lines};
pub use page::Page;
pub use pictures::{Picture, pictures};
pub use scatter::{Colouring, scatter};

use maud::{Markup, html};

/// Colours that stay apart for colour-blind readers, in the order in which series take them.
const COLOURS: [&str; 6] = ["#0b7f78", "#c2540a", "#1f62c4", "#8a4fb0", "#55636e", "#b08a00"];
/// The width of every chart, in its own units; the page scales it.
const WIDTH: f64 = 720.0;

/// A drawing for a [`Page`].
pub struct Chart(Markup);

impl Chart {
    fn new<'a>(height: f64, legend: impl IntoIterator<Item = &'a str>, content: Markup) -> Self {
        Self::coloured(height, legend.into_iter().zip(COLOURS.into_iter().cycle()), content)
    }

    fn coloured<'a>(height: f64, legend: impl Iterator<Item = (&'a str, &'a str)>, content: Markup) -> Self {
        Self(html! {
            div.legend {
                @for (name, colour) in legend {
                    span { i style={"background:" (colour)} {} (name) }
                }
            }
            svg viewBox={"0 0 " (WIDTH) " " (height)} role="img" { (content) }
        })
    }
}

/// A coordinate, without digits that no printer resolves.
fn unit(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// A label cut to fit an axis.
fn short(label: &str) -> String {
    const MOST: usize = 30;
    if label.chars().count() <= MOST { label.into() } else { label.chars().take(MOST - 1).chain(['…']).collect() }
}

/// The room that the longest of some labels needs.
fn label_width<'a>(labels: impl IntoIterator<Item = &'a String>) -> f64 {
    labels.into_iter().map(|label| short(label).chars().count()).max().unwrap_or(0) as f64 * 6.6 + 20.0
}
