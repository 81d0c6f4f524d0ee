//! Xsens MVN's export, versions 3 and 4: the suit's pose and its sensors' readings, frame by frame.

mod motion;

use std::path::Path;

use kinefold_models::{Rotation, Vector};
pub(crate) use motion::read_motion;

use crate::error::quoted;
use crate::motion::{MAX_FRAMES, check_rate};
use crate::sensor_table::unit_quaternion;
use crate::xml::{Step, walk};
use crate::{Error, Result};

/// A suit with gloves and props has 67 segments.
const MAX_LABELS: usize = 200;

pub(crate) type Problem = String;

/// The labels, in the order in which each frame lists their numbers.
#[derive(Default)]
pub(crate) struct Suit {
    pub segments: Vec<String>,
    pub sensors: Vec<String>,
}

/// The text of one frame's wanted elements.
pub(crate) struct Frame(Vec<(&'static str, String)>);

impl Frame {
    /// `count` groups of `N` numbers, or `None` if the element was not exported.
    fn groups<const N: usize>(&self, name: &str, count: usize) -> std::result::Result<Option<Vec<[f64; N]>>, Problem> {
        let Some((_, text)) = self.0.iter().find(|(own, text)| *own == name && !text.is_empty()) else {
            return Ok(None);
        };
        let number = |word: &str| {
            let value = fast_float2::parse(word).ok().filter(|value: &f64| value.abs() < 1e9);
            value.ok_or_else(|| format!("{name} holds {}, which is no usable number; export it again", quoted(word)))
        };
        let numbers = text.split_ascii_whitespace().map(number).collect::<std::result::Result<Vec<_>, _>>()?;
        match numbers.as_chunks::<N>() {
            (groups, []) if groups.len() >= count => Ok(Some(groups.to_vec())),
            _ => Err(format!("{name} has {} numbers in place of {}; export it again", numbers.len(), N * count)),
        }
    }

    pub fn vectors(&self, name: &str, count: usize) -> std::result::Result<Option<Vec<Vector>>, Problem> {
        Ok(self.groups(name, count)?.map(|groups: Vec<[f64; 3]>| groups.into_iter().map(Vector::from).collect()))
    }

    pub fn rotations(&self, name: &str, count: usize) -> std::result::Result<Vec<Rotation>, Problem> {
        let groups = self.groups(name, count)?.ok_or_else(|| not_exported(name))?;
        let rotations: std::result::Result<_, f64> = groups.into_iter().take(count).map(unit_quaternion).collect();
        rotations.map_err(|length| format!("{name} has a quaternion of length {length:.3}; export it again"))
    }
}

fn not_exported(name: &str) -> Problem {
    format!("its frames have no {name}; tick that in MVN's export options")
}

/// Hands each frame but the calibration poses to `visit`, and returns the suit and the frames a second.
pub(crate) fn read_frames(
    path: &Path,
    wanted: &[&'static str],
    rate_hz: Option<f64>,
    mut visit: impl FnMut(&Suit, &Frame) -> std::result::Result<(), Problem>,
) -> Result<(Suit, f64)> {
    let (mut suit, mut stated_hz, mut frame) = (Suit::default(), None, None::<Frame>);
    let (mut count, mut last_index) = (0, None::<i64>);
    walk(path, |step| {
        match step {
            Step::Open("subject", _) if count > 0 => return Err("it holds several people; export each alone".into()),
            Step::Open("subject", attribute) => stated_hz = attribute("frameRate").and_then(|rate| rate.parse().ok()),
            Step::Open("segment", attribute) if count == 0 => suit.segments.extend(attribute("label")),
            Step::Open("sensor", attribute) if count == 0 => suit.sensors.extend(attribute("label")),
            Step::Open("frame", attribute) if attribute("type").is_none_or(|kind| kind == "normal") => {
                let index = attribute("index").and_then(|index| index.parse().ok());
                if let (Some(before), Some(index)) = (std::mem::replace(&mut last_index, index), index)
                    && before.checked_add(1) != Some(index)
                {
                    return Err(format!("frame {index} follows frame {before}; export it without skipping frames"));
                }
                frame = Some(Frame(Vec::new()));
            }
            Step::Close("frame", _) => {
                if let Some(frame) = frame.take() {
                    count += 1;
                    visit(&suit, &frame)?;
                }
            }
            Step::Close(name, text) => {
                if let (Some(frame), Some(name)) = (&mut frame, wanted.iter().find(|&&own| own == name)) {
                    frame.0.retain(|(own, _)| own != name);
                    frame.0.push((name, text.into()));
                }
            }
            Step::Open(..) => {}
        }
        if count > MAX_FRAMES || suit.segments.len() + suit.sensors.len() > MAX_LABELS {
            return Err(format!("it has over {MAX_FRAMES} frames or {MAX_LABELS} segments and sensors; split it"));
        }
        Ok(())
    })?;
    let refuse = |problem| Err(Error::in_file(path, problem));
    match stated_hz.or(rate_hz) {
        _ if count == 0 => refuse("it has no frames of movement; export the take as MVNX again"),
        None => refuse("it states no frameRate; give it with --rate-hz, or in a study's rate_hz column"),
        Some(rate_hz) => check_rate(path, rate_hz).map(|()| (suit, rate_hz)),
    }
}
