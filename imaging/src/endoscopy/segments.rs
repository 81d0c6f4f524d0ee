//! Stretches of the video within which the optical flow is smooth.

use std::collections::BTreeSet;
use std::ops::Range;

use kinefold_manifold::{Graph, Points, laplacian_eigenmap};
use rayon::prelude::*;

use super::LEAST_FRAMES;
use super::description::Description;
use super::flow::Pyramid;
use super::scenes::typical;
use crate::statistics::median;
use crate::{Image, Progress, Result};

/// Each informative frame is joined to this many after it.
const WINDOW: usize = 3;
/// The video is cut where no edge across is this strong.
const WEAK: f32 = 0.35;
const SHORTEST_S: f64 = 0.2;
/// A longer stretch is cut at its weakest place, since one key frame would not stand for it.
const LONGEST_S: f64 = 30.0;
const BATCH: usize = 256;

/// A stretch of the video.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Its frames. Uninformative ones stay with the segment before them.
    pub frames: Range<usize>,
    /// The informative frame that is most like the others; any frame if the video has none.
    pub key_frame: usize,
}

pub(super) struct Segments {
    pub all: Vec<Segment>,
    /// A row for each informative frame, unless there are too few.
    pub embedding: Option<Points>,
    /// For each informative frame after the first, the strongest edge from before it to it or beyond.
    pub ties: Vec<f32>,
}

impl Segments {
    pub fn of(frames: &[Description], informative: &[usize], rate_hz: f64, progress: Progress) -> Result<Self> {
        let (count, pictures): (_, Vec<&Image>) =
            (informative.len(), informative.iter().map(|&frame| &frames[frame].small).collect());
        let edges = edges(&pictures, progress);
        let mut ties = vec![0.0_f32; count.saturating_sub(1)];
        edges.iter().for_each(|&(a, b, weight)| ties[a..b].iter_mut().for_each(|tie| *tie = tie.max(weight)));

        // The graph is a chain in time, so its weakest cuts, which clustering its eigenmap would only approach, can be
        // read off.
        let shortest = ((SHORTEST_S * rate_hz) as usize).max(WINDOW);
        let longest = ((LONGEST_S * rate_hz) as usize).max(4 * shortest);
        let mut order: Vec<usize> = (1..count).collect();
        order.sort_by(|&a, &b| ties[a - 1].total_cmp(&ties[b - 1]));
        let mut cuts = BTreeSet::from([0, count]);
        for at in order {
            let before = cuts.range(..at).next_back().map_or(0, |cut| at - cut);
            let after = cuts.range(at..).next().map_or(0, |cut| cut - at);
            let room = before.min(after);
            if (ties[at - 1] < WEAK && room >= shortest) || (before + after > longest && room >= longest / 4) {
                cuts.insert(at);
            }
        }
        let cuts: Vec<usize> = if count == 0 { vec![0, 0] } else { cuts.into_iter().collect() };
        let segment = |pair: &[usize]| Segment {
            frames: if pair[0] == 0 { 0 } else { informative[pair[0]] }
                ..informative.get(pair[1]).map_or(frames.len(), |&next| next),
            key_frame: typical(frames, &informative[pair[0]..pair[1]]).unwrap_or(0),
        };
        let embed = || laplacian_eigenmap(&Graph::from_weights(count, &edges)?, 2).map(|found| found.coordinates);
        Ok(Self {
            all: cuts.windows(2).map(segment).collect(),
            embedding: (count >= LEAST_FRAMES).then(embed).transpose()?,
            ties,
        })
    }
}

/// The pairs within the window, weighted from 1 for a flow without divergence to almost 0 for one with as much as
/// between unrelated pictures.
fn edges(pictures: &[&Image], progress: Progress) -> Vec<(usize, usize, f32)> {
    // A picture upside down has the same texture and no counterpart, even in a video of one scene.
    let upturned = |picture: &&Image| {
        let other = Image { grid: picture.grid.clone(), values: picture.values.iter().rev().copied().collect() };
        Pyramid::new(picture).divergence_to(&Pyramid::new(&other))
    };
    let unrelated: Vec<f32> = pictures.par_iter().step_by(pictures.len().div_ceil(100).max(1)).map(upturned).collect();
    let unrelated = median(&unrelated).max(0.1);
    let mut edges = Vec::new();
    for start in (0..pictures.len()).step_by(BATCH) {
        progress("Following the optical flow", start, pictures.len());
        let pyramids: Vec<Pyramid> =
            pictures[start..].par_iter().take(BATCH + WINDOW).map(|picture| Pyramid::new(picture)).collect();
        let pairs = (0..pyramids.len().min(BATCH))
            .into_par_iter()
            .flat_map_iter(|a| (a + 1..pyramids.len()).take(WINDOW).map(move |b| (a, b)));
        edges.par_extend(pairs.map(|(a, b)| {
            (start + a, start + b, (1.0 - pyramids[a].divergence_to(&pyramids[b]) / unrelated).max(0.01))
        }));
    }
    edges
}
