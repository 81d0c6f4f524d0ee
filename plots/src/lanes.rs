//! Stretches of time, in a lane for each kind.

use maud::html;

use crate::axis::{Axis, ruler};
use crate::{COLOURS, Chart, WIDTH, label_width, short, unit};

const LANE: f64 = 18.0;
/// The narrowest mark. Stretches closer than this are drawn as one, which bounds the chart's size.
const HAIR: f64 = 0.6;

/// One kind of stretch.
pub struct Lane {
    /// Its label.
    pub name: String,
    /// Which of the charts' colours it takes.
    pub colour: usize,
    /// Each start and end, in order.
    pub spans: Vec<[f64; 2]>,
}

/// Lanes over one axis of time.
pub fn lanes(lanes: &[Lane], across: &str) -> Chart {
    let (left, bottom) = (label_width(lanes.iter().map(|lane| &lane.name)), LANE * lanes.len() as f64);
    let axis = Axis::covering(lanes.iter().flat_map(|lane| lane.spans.as_flattened()).copied(), (left, WIDTH - 16.0));
    let marks = |lane: &Lane| {
        let mut marks: Vec<[f64; 2]> = Vec::new();
        for [start, end] in lane.spans.iter().map(|span| span.map(|time| axis.place(time))) {
            match marks.last_mut().filter(|last| start - last[1] < HAIR) {
                Some(last) => last[1] = end,
                None => marks.push([start, end]),
            }
        }
        marks
    };
    let content = html! {
        (ruler(&axis, bottom, across))
        @for (at, lane) in lanes.iter().enumerate() {
            text.end.ink x=(unit(left - 8.0)) y=(LANE * at as f64 + 13.0) { (short(&lane.name)) }
            g fill=(COLOURS[lane.colour % COLOURS.len()]) {
                @for [start, end] in marks(lane) {
                    rect x=(start) y=(LANE * at as f64 + 3.0) width=(unit(end - start).max(HAIR)) height=(LANE - 6.0) {}
                }
            }
        }
    };
    Chart::new(bottom + 36.0, [], content)
}
