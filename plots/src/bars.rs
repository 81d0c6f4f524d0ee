//! Horizontal bars.

use maud::html;

use crate::axis::{Axis, ruler};
use crate::{COLOURS, Chart, WIDTH, label_width, short, unit};

const BAR: f64 = 10.0;

/// A row for each label, with a bar for each named series. A value that is not finite has no bar.
pub fn bars(labels: &[String], series: &[(&str, Vec<f64>)], quantity: &str) -> Chart {
    let (left, row) = (label_width(labels), BAR * series.len() as f64 + 6.0);
    let bottom = row * labels.len() as f64;
    let axis = Axis::covering(series.iter().flat_map(|(_, values)| values).copied().chain([0.0]), (left, WIDTH - 40.0));
    let content = html! {
        (ruler(&axis, bottom, quantity))
        @for (at, label) in labels.iter().enumerate() {
            text.end.ink x=(unit(left - 8.0)) y=(row * (at as f64 + 0.5) + 4.0) { (short(label)) }
            @for (index, (_, values)) in series.iter().enumerate() {
                @if let Some(&value) = values.get(at).filter(|value| value.is_finite()) {
                    @let (zero, end, y) = (axis.place(0.0), axis.place(value), row * at as f64 + 3.0 + BAR * index as f64);
                    rect x=(zero.min(end)) y=(y) width=(unit((end - zero).abs())) height=(BAR - 1.0) fill=(COLOURS[index % COLOURS.len()]) {}
                    text.small x=(zero.max(end) + 4.0) y=(y + BAR - 2.0) { (format!("{value:.1}")) }
                }
            }
        }
    };
    Chart::new(bottom + 36.0, series.iter().map(|(name, _)| *name).filter(|_| series.len() > 1), content)
}
