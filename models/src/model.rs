//! What training learns and tracking uses. `docs/method.md` explains each part.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Outputs, Placement, Placements, Seats};

/// A configuration of the one engine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Every cue, learned dynamics, and a pose that is corrected from the readings.
    #[default]
    Full,
    /// As published: 2-D embeddings, tilt only and a random walk.
    Paper,
}

/// A kind of evidence from one sensor. None of them depends on the direction faced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cue {
    /// The direction of gravity.
    Tilt,
    /// Tilt, which comes first, and rate of turn, with their recent history.
    Turn,
    /// Acceleration, with its recent history.
    Force,
    /// How a left leg's segment is turned against its twin. It comes from the last pose, which has sorted out the
    /// sensors' headings, so it only corrects the pose: the filter would be confirming itself.
    Twin,
}

impl Cue {
    /// How many numbers it has.
    pub const fn width(self) -> usize {
        match self {
            Self::Tilt => 3,
            Self::Turn => 16,
            Self::Force => 12,
            Self::Twin => 9,
        }
    }

    /// Whether the particle filter weighs it.
    pub const fn guides_filter(self) -> bool {
        !matches!(self, Self::Twin)
    }
}

/// One cue of one sensor: the unit that can be missing or misleading by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    /// The sensor.
    pub placement: Placement,
    /// The evidence.
    pub cue: Cue,
    /// A factor for each number, which gives every channel the same spread over the training data.
    pub scale: Vec<f32>,
    /// The mean squared distance of the scaled numbers from their likes in other takes.
    pub noise: f32,
    /// How far tilt usually is from that of the likeliest frame of other takes; zero unless the cue is a turn.
    pub tilt_error_rad: f32,
}

impl Channel {
    /// Where each channel's numbers lie in a row of readings.
    pub fn spans(channels: &[Self]) -> Vec<Range<usize>> {
        let ends = channels.iter().scan(0, |end, channel| {
            *end += channel.cue.width();
            Some(*end - channel.cue.width()..*end)
        });
        ends.collect()
    }
}

/// A place on a manifold, at which the kernel mappings and the priors are tabulated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Two coordinates of the embedding, for drawing.
    pub position: [f32; 2],
    /// The predicted readings: every channel's scaled numbers.
    pub readings: Vec<f32>,
    /// The predicted pose, laid out by [`Outputs`].
    pub outputs: Vec<f32>,
    /// The pose prior; an activity's nodes add up to one.
    pub prior: f32,
    /// The switching prior, from 0 to 1: how near this is to where takes began and ended.
    pub switching: f32,
    /// The share of the training frames here that were held still.
    pub hold: f32,
    /// How often a particle of ordinary speed moves on.
    pub moves_per_s: f32,
    /// Equally likely nodes to move on to.
    pub next: [u16; 16],
}

impl Node {
    /// The first so many ways on follow the flow of training, if one was learned. The rest go to neighbours.
    pub const FLOWING_WAYS: usize = 12;
}

/// One activity's manifold and what is known about its errors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ActivityModel {
    /// The label.
    pub name: String,
    /// At least one node.
    pub nodes: Vec<Node>,
    /// Each channel's usual misfit on takes that were held out: the mean of `ln(1 + squared distance / noise)`.
    pub misfit: Vec<f32>,
    /// Each freedom's error on takes that were held out (see [`Outputs::freedoms`]).
    pub error_rad: Vec<f32>,
    /// How much each freedom moves in this activity.
    pub spread_rad: Vec<f32>,
}

impl ActivityModel {
    /// The nodes in two dimensions, for drawing.
    pub fn map(&self) -> Vec<[f32; 2]> {
        self.nodes.iter().map(|node| node.position).collect()
    }
}

/// A Gaussian-process regression from the readings and the activity to the pose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    /// Scaled readings of the training frames that it keeps, row by row.
    pub centres: Vec<f32>,
    /// Each centre's activity.
    pub activities: Vec<u16>,
    /// Between them, they predict every output.
    pub heads: Vec<Head>,
}

impl Correction {
    /// How alike two frames are, given their weighted squared distance and the chance that they share an activity.
    #[inline(always)]
    pub fn kernel(squared_distance: f32, same_activity: f32) -> f32 {
        const OWN_ACTIVITY: f32 = 0.5;
        (1.0 - OWN_ACTIVITY + OWN_ACTIVITY * same_activity) / (1.0 + squared_distance).sqrt()
    }
}

/// The part of a [`Correction`] that predicts some outputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The weight of each channel's squared distance.
    pub channel_weights: Vec<f32>,
    /// The outputs that it predicts.
    pub outputs: Vec<u16>,
    /// Their means.
    pub means: Vec<f32>,
    /// For each of them in turn, a coefficient for every centre.
    pub coefficients: Vec<f32>,
}

/// Everything that the tracker knows about a set of activities.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MotionModel {
    /// How it was trained, and so how it tracks.
    pub method: Method,
    /// How the sensors sat in training. The cues of a sensor with no seat are in its own axes.
    pub seats: Seats,
    /// Whether all of those sensors were virtual.
    pub has_virtual_seats: bool,
    /// The evidence that it uses.
    pub channels: Vec<Channel>,
    /// What it predicts.
    pub outputs: Outputs,
    /// At least one activity.
    pub activities: Vec<ActivityModel>,
    /// Absent in the published method, and when no pose was taught.
    pub correction: Option<Correction>,
}

impl MotionModel {
    /// The labels, in the order of [`Self::activities`].
    pub fn activity_names(&self) -> Vec<String> {
        self.activities.iter().map(|activity| activity.name.clone()).collect()
    }

    /// The sensors that it was trained with.
    pub fn placements(&self) -> Placements {
        self.channels.iter().map(|channel| channel.placement).collect()
    }

    /// The length of a row of readings.
    pub fn reading_width(&self) -> usize {
        self.channels.iter().map(|channel| channel.cue.width()).sum()
    }

    /// Whether every size and index fits and every number is finite, so that tracking with it cannot fail.
    pub fn is_consistent(&self) -> bool {
        let holds =
            |values: &[f32], count: usize| values.len() == count && values.iter().all(|value| value.is_finite());
        let (readings, outputs, freedoms) = (self.reading_width(), self.outputs.width(), self.outputs.freedoms());
        let channel_fits = |channel: &Channel| {
            holds(&channel.scale, channel.cue.width()) && channel.noise > 0.0 && channel.tilt_error_rad.is_finite()
        };
        let activity_fits = |activity: &ActivityModel| {
            let node_fits = |node: &Node| {
                holds(&node.readings, readings)
                    && holds(&node.outputs, outputs)
                    && [node.prior, node.switching, node.hold].iter().all(|share| (0.0..=1.0).contains(share))
                    && (0.0..=1e3).contains(&node.moves_per_s)
                    && node.next.iter().all(|&next| usize::from(next) < activity.nodes.len())
            };
            !activity.nodes.is_empty()
                && activity.nodes.iter().all(node_fits)
                && holds(&activity.misfit, self.channels.len())
                && holds(&activity.error_rad, freedoms)
                && holds(&activity.spread_rad, freedoms)
        };
        let correction_fits = |correction: &Correction| {
            let centres = correction.activities.len();
            let head_fits = |head: &Head| {
                holds(&head.channel_weights, self.channels.len())
                    && head.outputs.iter().all(|&output| usize::from(output) < outputs)
                    && holds(&head.means, head.outputs.len())
                    && holds(&head.coefficients, head.outputs.len() * centres)
            };
            centres > 0
                && holds(&correction.centres, centres * readings)
                && correction.activities.iter().all(|&activity| usize::from(activity) < self.activities.len())
                && correction.heads.iter().all(head_fits)
        };
        (1..=3 * Placement::COUNT).contains(&self.channels.len())
            && !self.activities.is_empty()
            && self.channels.iter().all(channel_fits)
            && self.activities.iter().all(activity_fits)
            && self.correction.as_ref().is_none_or(correction_fits)
    }
}
