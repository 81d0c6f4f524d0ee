//! What is worth watching in an endoscopic video (Atasoy and others, 2010).
//!
//! [`Review::of`] finds the part of the picture that the endoscope fills and describes each frame within it. Power
//! spectra tell the uninformative frames. The others are grouped into scenes by cross-correlation, and cut into
//! segments where the optical flow stops being smooth.

mod description;
mod flow;
mod quality;
mod report;
mod scenes;
mod segments;
mod view;

use kinefold_recordings::RowWriter;

use self::description::Description;
pub use self::quality::Fault;
use self::quality::Quality;
use self::scenes::Scenes;
pub use self::segments::Segment;
use self::segments::Segments;
use crate::input::Sequence;
use crate::{Outputs, Progress, Result};

const LEAST_FRAMES: usize = 10;
const MOST_FRAMES: usize = 100_000;
/// The frame rate that segments are sized for where none is known.
const USUAL_RATE_HZ: f64 = 25.0;

/// What the video does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How many scenes; by default the fewest whose frames look alike.
    pub scenes: Option<usize>,
    /// Frames a second, in place of the file's own figure.
    pub rate_hz: Option<f64>,
}

/// A video, sorted in three ways.
pub struct Review {
    frames: Vec<Description>,
    /// The frames that are informative, in order.
    informative: Vec<usize>,
    rate_hz: Option<f64>,
    quality: Quality,
    scenes: Scenes,
    segments: Segments,
}

impl Review {
    /// Reads the video twice and sorts its frames.
    pub fn of(video: &Sequence, options: Options, progress: Progress) -> Result<Self> {
        let view = view::View::find(video, progress)?;
        let frames = description::describe(video, &view, progress)?;
        progress("Clustering the power spectra", 0, 0);
        let quality = Quality::of(&frames)?;
        let informative: Vec<usize> = (0..frames.len()).filter(|&frame| quality.faults[frame].is_none()).collect();
        progress("Clustering the scenes", 0, 0);
        let scenes = Scenes::of(&frames, &informative, options.scenes)?;
        let rate_hz = options.rate_hz.or(video.interval_s.map(f64::recip));
        let segments = Segments::of(&frames, &informative, rate_hz.unwrap_or(USUAL_RATE_HZ), progress)?;
        Ok(Self { frames, informative, rate_hz, quality, scenes, segments })
    }

    /// What is wrong with each frame; nothing for an informative one.
    pub fn faults(&self) -> &[Option<Fault>] {
        &self.quality.faults
    }

    /// Each frame's scene, from 1 in order of first appearance; 0 for an uninformative frame.
    pub fn scenes(&self) -> &[usize] {
        &self.scenes.labels
    }

    /// The segments, which cover the video in order.
    pub fn segments(&self) -> &[Segment] {
        &self.segments.all
    }

    /// The tables and the report.
    pub fn outputs(&self) -> Outputs {
        let seconds = |frame: usize| frame as f64 / self.rate_hz.unwrap_or(f64::NAN);
        let (mut frames, mut segments) = (RowWriter::default(), RowWriter::default());
        frames.header(["frame", "informative", "scene", "segment", "key_frame", "fault", "time_s"]);
        segments.header(["segment", "first_frame", "last_frame", "key_frame", "start_s", "end_s"]);
        for (number, segment) in (1..).map(f64::from).zip(self.segments()) {
            let std::ops::Range { start, end } = segment.frames;
            segments.exact(number).exact(start as f64).exact((end - 1) as f64).exact(segment.key_frame as f64);
            segments.fixed::<3>(seconds(start)).fixed::<3>(seconds(end)).end_row();
            for (frame, fault) in (start..end).zip(&self.faults()[start..]) {
                frames
                    .exact(frame as f64)
                    .exact(fault.is_none().into())
                    .exact(self.scenes()[frame] as f64)
                    .exact(number);
                frames.exact((frame == segment.key_frame).into()).text(fault.map_or("", Fault::name));
                frames.fixed::<3>(seconds(frame)).end_row();
            }
        }
        let mut outputs = Outputs::default();
        outputs.add("frames.csv", frames.as_bytes());
        outputs.add("segments.csv", segments.as_bytes());
        outputs.add("report.html", report::page(self).html());
        outputs
    }
}
