//! A matrix of percentages.

use maud::html;

use crate::{COLOURS, Chart, WIDTH, label_width, short, unit};

/// Shades each cell by `percent(row, column)`, from 0 to 100.
pub fn heat_map(rows: &[String], columns: &[String], percent: impl Fn(usize, usize) -> f64) -> Chart {
    // Column labels slant up and to the right.
    let (left, top) = (label_width(rows), unit(label_width(columns) * 0.75));
    let width = unit(((WIDTH - left - top * 0.6) / columns.len().max(1) as f64).min(46.0));
    let height = width.min(24.0);
    let content = html! {
        @for (column, label) in columns.iter().enumerate() {
            @let x = unit(left + width * (column as f64 + 0.5));
            text.ink transform={"translate(" (x) " " (top - 6.0) ") rotate(-50)"} { (short(label)) }
        }
        @for (row, label) in rows.iter().enumerate() {
            @let y = unit(top + height * row as f64);
            text.end.ink x=(unit(left - 8.0)) y=(y + height / 2.0 + 4.0) { (short(label)) }
            @for column in 0..columns.len() {
                @let (x, value) = (unit(left + width * column as f64), percent(row, column));
                @let shade = format!("{:.2}", 0.05 + 0.95 * (value.max(0.0) / 100.0).sqrt());
                rect x=(x) y=(y) width=(width - 1.0) height=(height - 1.0) fill=(COLOURS[0]) fill-opacity=(shade) {}
                @if value >= 0.5 && width >= 16.0 {
                    text.middle.small.ink.white[value > 45.0] x=(x + width / 2.0) y=(y + height / 2.0 + 3.0) { (format!("{value:.0}")) }
                }
            }
        }
    };
    Chart::new(top + height * rows.len() as f64 + 4.0, [], content)
}
