//! Which frames show nothing, from clusters of their power spectra.

use kinefold_manifold::{Graph, Points, kmeans, laplacian_eigenmap};

use super::description::{BINS, Description};
use crate::Result;
use crate::statistics::{median, quantile};

const NEIGHBOURS: usize = 8;
const DIMS: usize = 8;
const FRAMES_A_CLUSTER: usize = 8;
const MOST_CLUSTERS: usize = 80;
/// The video's good frames are those at this quantile, so up to four in five may be bad.
const GOOD: f64 = 0.8;
/// How many times less sharpness, contrast and detail than the good frames make a fault.
const LOSSES: [f32; 3] = [2.8, 2.3, 4.0];
/// The least contrast that counts as good, for a video that is veiled throughout. Sharpness has no such floor, since
/// it differs so much between endoscopes and codecs.
const LEAST_GOOD_CONTRAST: f32 = 0.4;
/// The washed-out share of the view that makes a fault.
const GLARE: f32 = 0.12;
/// Between these severities a frame follows its cluster. Beyond them it needs no second opinion, which matters for a
/// fault too brief to get a cluster of its own.
const DOUBTFUL: std::ops::Range<f32> = 0.7..1.3;

/// A blurred frame between two good ones costs nothing to watch, and is kept below this severity.
const LONE_BLUR: f32 = 2.0;

/// Why a frame is uninformative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Motion or lost focus.
    Blur,
    /// Red-out, murky fluid or darkness.
    Veil,
    /// Much of the view is washed out.
    Glare,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 3] = [Self::Blur, Self::Veil, Self::Glare];

    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["blur", "veil", "glare"][self as usize]
    }
}

pub(super) struct Quality {
    pub faults: Vec<Option<Fault>>,
    pub embedding: Points,
}

impl Quality {
    pub fn of(frames: &[Description]) -> Result<Self> {
        // Logarithms, since the lowest frequencies would outweigh all others; in octaves of amplitude.
        let point = |frame: &Description| {
            let spectrum = frame.spectrum.map(|power| power.log2() / (BINS as f32).sqrt());
            spectrum.into_iter().chain([2.0 * (frame.contrast + 0.01).log2(), 3.0 * (1.0 + frame.glare / GLARE).log2()])
        };
        let points = Points::new(BINS + 2, frames.iter().flat_map(point).collect())?;
        let embedding = laplacian_eigenmap(&Graph::nearest(&points, NEIGHBOURS, &[])?, DIMS)?.coordinates;
        let clusters = kmeans(&embedding, (frames.len() / FRAMES_A_CLUSTER).clamp(2, MOST_CLUSTERS), 0);

        let own = severities(frames);
        let worst = |frame: usize| own[frame].into_iter().fold(f32::MIN, f32::max);
        let mut members = vec![Vec::new(); clusters.centres.len()];
        clusters.labels.iter().enumerate().for_each(|(frame, &cluster)| members[cluster].push(worst(frame)));
        let shared: Vec<f32> = members.iter().map(|severities| median(severities)).collect();
        let fault = |frame: usize| {
            let severity = if DOUBTFUL.contains(&worst(frame)) { shared[clusters.labels[frame]] } else { worst(frame) };
            // Glare and veils take detail away too, so blur is what is left.
            let named = [Fault::Glare, Fault::Veil]
                .into_iter()
                .find(|&fault| own[frame][fault as usize] >= worst(frame).min(1.0));
            (severity >= 1.0).then(|| named.unwrap_or(Fault::Blur))
        };
        let mut faults: Vec<_> = (0..frames.len()).map(fault).collect();
        for frame in 1..frames.len() - 1 {
            if faults[frame - 1..=frame + 1] == [None, Some(Fault::Blur), None] && worst(frame) < LONE_BLUR {
                faults[frame] = None;
            }
        }
        Ok(Self { faults, embedding })
    }
}

/// Each frame's share of each [`Fault`]: 0 for a good frame of this video, and 1 at the limit.
fn severities(frames: &[Description]) -> Vec<[f32; 3]> {
    let measures: Vec<[f32; 3]> =
        frames.iter().map(|frame| [frame.sharpness(), frame.contrast, frame.detail()]).collect();
    let high = |which: usize, least_detail: f32| {
        let counted = measures.iter().filter(|[.., detail]| *detail >= least_detail);
        quantile(&counted.map(|frame| frame[which]).collect::<Vec<_>>(), GOOD)
    };
    let detail = high(2, 0.0);
    // A blank frame holds only noise, whose flat spectrum would set the standard of sharpness.
    let good = [high(0, detail / LOSSES[2]), high(1, 0.0).max(LEAST_GOOD_CONTRAST), detail];
    let severity = |(frame, measures): (&Description, &[f32; 3])| {
        let [soft, flat, bare] =
            [0, 1, 2].map(|which| (good[which] / measures[which].max(1e-9)).ln() / LOSSES[which].ln());
        [soft.max(bare), flat, frame.glare / GLARE]
    };
    frames.iter().zip(&measures).map(severity).collect()
}
