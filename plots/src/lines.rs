//! Curves, with bands of uncertainty.

use maud::html;

use crate::axis::{Axis, frame};
use crate::{COLOURS, Chart, WIDTH};

const HEIGHT: f64 = 210.0;
/// A curve of so few points shows each of them.
const MOST_DOTS: usize = 40;

/// One curve.
pub struct Line {
    /// Its name in the legend.
    pub name: String,
    /// Each point as `[x, y, half the band's height]`. A `y` that is not finite breaks the curve.
    pub points: Vec<[f64; 3]>,
}

/// Curves over shared axes.
pub fn lines(lines: &[Line], across: &str, upward: &str) -> Chart {
    let points = || lines.iter().flat_map(|line| &line.points);
    let (left, right, bottom) = (56.0, WIDTH - 16.0, HEIGHT - 36.0);
    let xs = Axis::covering(points().map(|point| point[0]), (left, right));
    let ys = Axis::covering(points().flat_map(|&[_, y, half]| [y - half, y + half]), (bottom, 8.0));
    let corner = |&[x, y, half]: &[f64; 3], side: f64| format!("{},{} ", xs.place(x), ys.place(y + side * half));
    let content = html! {
        (frame(&xs, &ys, across, upward))
        @for (line, colour) in lines.iter().zip(COLOURS.iter().cycle()) {
            @for run in line.points.split(|point| !point[1].is_finite()).filter(|run| !run.is_empty()) {
                @if run.iter().any(|point| point[2] > 0.0) {
                    @let outline = run.iter().map(|point| corner(point, 1.0)).chain(run.iter().rev().map(|point| corner(point, -1.0)));
                    polygon points=(outline.collect::<String>()) fill=(colour) fill-opacity="0.18" {}
                }
                @for &[x, y, _] in run.iter().filter(|_| line.points.len() <= MOST_DOTS) {
                    circle cx=(xs.place(x)) cy=(ys.place(y)) r="2.5" fill=(colour) {}
                }
                polyline points=(run.iter().map(|point| corner(point, 0.0)).collect::<String>()) stroke=(colour) {}
            }
        }
    };
    Chart::new(HEIGHT, lines.iter().map(|line| line.name.as_str()), content)
}
