//! Finding the body in a slice, and bringing it to one place and size.

use crate::statistics::quantile;
use crate::{Grid, Image};

/// The pixels along each side of a normalised slice.
pub(super) const SIDE: usize = 64;
/// Below this level is air.
const LEAST_TISSUE: f32 = 0.05;
/// A piece under this share of the largest is an arm or a cable. Two legs are kept.
const LEAST_PIECE: f32 = 0.2;
/// How many standard deviations of the tissue's place the normalised slice reaches to each side.
const REACH: f32 = 2.2;

/// The body alone, centred and stretched to fill a square.
pub(super) struct Body {
    pub image: Image,
    /// Its width over its depth before that.
    pub aspect: f32,
}

impl Body {
    /// Takes levels from 0 to 1 in square pixels. A slice of air has no body.
    pub fn of(slice: &Image) -> Option<Self> {
        let inside = mask(slice);
        let body = Image::from_fn(slice.grid.clone(), |at| slice.at(at) * inside.at(at));
        let levels: Vec<f32> =
            (0..body.values.len()).filter(|&at| inside.values[at] > 0.0).map(|at| body.values[at]).collect();
        // Fat counts for little, since it moves the outline and not the organs; bone and hot spots count as muscle.
        let muscle = quantile(&levels, 0.75).max(LEAST_TISSUE);
        let weights = body.map(|level| (level / muscle).min(1.0).powi(2));
        let total: f32 = weights.values.iter().sum();
        if total < 1.0 {
            return None;
        }
        let [(x, width), (y, depth)] = [0, 1].map(|axis| {
            let places =
                || weights.values.iter().enumerate().map(|(at, weight)| (slice.grid.index(at)[axis] as f32, weight));
            let centre = places().map(|(place, weight)| place * weight).sum::<f32>() / total;
            let variance = places().map(|(place, weight)| (place - centre).powi(2) * weight).sum::<f32>() / total;
            (centre, variance.sqrt().max(1.0))
        });
        let away = |at: usize| REACH * ((2 * at + 1) as f32 / SIDE as f32 - 1.0);
        let image = Image::from_fn(Grid::new([SIDE, SIDE, 1]), |[across, down, _]| {
            let index = [x + away(across) * width, y + away(down) * depth, 0.0];
            if body.covers(index) { body.sample(index) } else { 0.0 }
        });
        Some(Self { image, aspect: width / depth })
    }
}

/// 1 within the body, with its lungs and without the table.
fn mask(slice: &Image) -> Image {
    let tissue = slice.map(|level| f32::from(level > LEAST_TISSUE));
    let mut filled = shrunk(&grown(&tissue, 1), 1);
    let [width, height, _] = slice.grid.size;
    let is_edge = |&at: &usize| [0, width - 1].contains(&(at % width)) || [0, height - 1].contains(&(at / width));
    for hole in pieces(&filled, 0.0).into_iter().filter(|air| !air.iter().any(is_edge)) {
        hole.into_iter().for_each(|at| filled.values[at] = 1.0);
    }
    // The table is thin, and does not outlast being shrunk.
    let radius = width.max(height).div_ceil(64);
    let mut solid = grown(&shrunk(&filled, radius), radius);
    let pieces = pieces(&solid, 1.0);
    let least = LEAST_PIECE * pieces.iter().map(Vec::len).max().unwrap_or(0) as f32;
    pieces.into_iter().filter(|piece| (piece.len() as f32) < least).flatten().for_each(|at| solid.values[at] = 0.0);
    solid
}

fn grown(mask: &Image, radius: usize) -> Image {
    let (width, mut mask) = (mask.grid.size[0], mask.clone());
    // Whole shifted runs are joined, which vectorises: first each row, then the rows as one.
    for (run, stride) in [(width, 1), (mask.values.len(), width)] {
        let before = mask.values.clone();
        for (out, from) in mask.values.chunks_mut(run).zip(before.chunks(run)) {
            for shift in (1..=radius).map(|away| (away * stride).min(run)) {
                out.iter_mut().zip(&from[shift..]).for_each(|(out, value)| *out = out.max(*value));
                out[shift..].iter_mut().zip(from).for_each(|(out, value)| *out = out.max(*value));
            }
        }
    }
    mask
}

fn shrunk(mask: &Image, radius: usize) -> Image {
    grown(&mask.map(|value| 1.0 - value), radius).map(|value| 1.0 - value)
}

/// The offsets of each connected piece of this value.
fn pieces(mask: &Image, value: f32) -> Vec<Vec<usize>> {
    let width = mask.grid.size[0];
    let mut is_open: Vec<bool> = mask.values.iter().map(|&own| own == value).collect();
    let mut claim = |at: &usize| is_open.get_mut(*at).is_some_and(std::mem::take);
    let flood = |start: usize| {
        let (mut piece, mut next) = (vec![Some(start).filter(&mut claim)?], 0);
        while let Some(&at) = piece.get(next) {
            let (left, right) = ((at % width > 0).then(|| at - 1), Some(at + 1).filter(|at| at % width > 0));
            piece.extend(
                [left, right, at.checked_sub(width), Some(at + width)].into_iter().flatten().filter(&mut claim),
            );
            next += 1;
        }
        Some(piece)
    };
    (0..mask.values.len()).filter_map(flood).collect()
}
