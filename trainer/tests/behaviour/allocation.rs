//! A step allocates nothing, whatever it is given.

use kinefold_models::{Frame, Placement};

use crate::people::*;
use crate::run::{samples, tracker};

#[test]
fn a_step_allocates_nothing() {
    let mut frames: Vec<Frame> = Vec::new();
    for motion in [bout(7, SQUAT), bout(7, "jumping_jack"), then_still(bout(7, WALK), 3.0)] {
        // Five seconds pass unheard between bouts, and in each a sensor falls silent and then all do.
        let start_s = frames.last().map_or(0.0, |frame| frame.time_s + 5.0);
        for mut frame in kinefold_sensors::frames(samples(&motion)) {
            if (2.0..4.0).contains(&frame.time_s) {
                frame.readings[Placement::ThighL.index()] = None;
            }
            if (4.0..5.0).contains(&frame.time_s) {
                frame.readings = Default::default();
            }
            frames.push(Frame { time_s: start_s + frame.time_s, ..frame });
        }
    }
    assert_eq!(allocation_counter::measure(|| drop(std::hint::black_box(Box::new(1)))).count_total, 1);
    for model in [&*FULL, &*PAPER] {
        let mut tracker = tracker(model);
        let counted =
            allocation_counter::measure(|| frames.iter().for_each(|frame| assert!(tracker.step(frame).is_ok())));
        assert_eq!(counted.count_total, 0, "{:?}", model.method);
    }
}
