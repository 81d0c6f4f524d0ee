//! Points in a plane.

use std::collections::BTreeMap;

use maud::html;

use crate::axis::{Axis, frame};
use crate::{COLOURS, Chart, WIDTH, short};

const HEIGHT: f64 = 480.0;
/// More than a page can show apart. A larger set is thinned evenly, and the chart says so.
const MOST_POINTS: usize = 20_000;
/// Dark to light, so that the order survives colour blindness and grey print.
const SCALE: [&str; 8] = ["#3b1a66", "#41408a", "#33638d", "#26838e", "#21a386", "#52bf68", "#a0d040", "#e0c420"];

/// What the colour of each point shows.
#[derive(Clone, Copy)]
pub enum Colouring<'a> {
    /// Its label. With more labels than colours, the rarer ones share the last.
    Groups(&'a [String]),
    /// Its value.
    Scale(&'a [f64]),
}

impl Colouring<'_> {
    /// How many labels get a colour of their own.
    pub const MOST_GROUPS: usize = COLOURS.len();

    /// Each colour's name and colour, and each point's place among them.
    fn classes(self) -> (Vec<(String, &'static str)>, Vec<usize>) {
        match self {
            Self::Groups(labels) => {
                let mut sizes = BTreeMap::new();
                labels.iter().for_each(|label| *sizes.entry(label.as_str()).or_insert(0_usize) += 1);
                let mut names: Vec<&str> = sizes.keys().copied().collect();
                let has_others = names.len() > Self::MOST_GROUPS;
                if has_others {
                    names.sort_by_key(|name| std::cmp::Reverse(sizes[name]));
                    names.truncate(Self::MOST_GROUPS - 1);
                }
                let classes =
                    labels.iter().map(|label| names.iter().position(|name| name == label).unwrap_or(names.len()));
                let legend = names.iter().map(|name| short(name)).chain(has_others.then(|| "all others".into()));
                (legend.zip(COLOURS).collect(), classes.collect())
            }
            Self::Scale(values) => {
                let finite = || values.iter().copied().filter(|value| value.is_finite());
                let (low, high) = (finite().reduce(f64::min).unwrap_or(0.0), finite().reduce(f64::max).unwrap_or(0.0));
                let step = ((high - low) / SCALE.len() as f64).max(1e-9);
                let decimals = (1.0 - step.log10().floor()).max(0.0) as usize;
                let legend = (0..SCALE.len()).map(|at| format!("from {:.decimals$}", low + at as f64 * step));
                let classes = values.iter().map(|value| (((value - low) / step) as usize).min(SCALE.len() - 1));
                (legend.zip(SCALE).collect(), classes.collect())
            }
        }
    }
}

/// A dot for each finite `[x, y]`.
pub fn scatter(points: &[[f64; 2]], colouring: Colouring<'_>, across: &str, upward: &str) -> Chart {
    let xs = Axis::covering(points.iter().map(|point| point[0]), (56.0, WIDTH - 16.0));
    let ys = Axis::covering(points.iter().map(|point| point[1]), (HEIGHT - 36.0, 8.0));
    let (legend, classes) = colouring.classes();
    let every = points.len().div_ceil(MOST_POINTS).max(1);
    let mut dots = vec![String::new(); legend.len()];
    for (&[x, y], class) in points.iter().zip(classes).step_by(every).filter(|([x, y], _)| (x + y).is_finite()) {
        dots[class] += &format!("M{} {}h0", xs.place(x), ys.place(y));
    }
    let size = (160.0 / (points.len() as f64).sqrt()).clamp(2.0, 7.0).round();
    let content = html! {
        (frame(&xs, &ys, across, upward))
        @for (dots, (_, colour)) in dots.iter().zip(&legend) {
            path d=(dots) stroke=(colour) stroke-width=(size) stroke-linecap="round" {}
        }
        @if every > 1 {
            text.end x=(WIDTH - 16.0) y=(HEIGHT - 4.0) { "1 point in " (every) " is drawn" }
        }
    };
    Chart::coloured(HEIGHT, legend.iter().map(|(name, colour)| (name.as_str(), *colour)), content)
}
