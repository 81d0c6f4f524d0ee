//! NumPy arrays, whose last axis is the fastest.

use std::path::Path;

use super::blame;
use super::voxels::Shape;
use crate::{Grid, Result, Scan};

/// A last axis of 1, 3 or 4, after at least two others, holds channels.
pub(super) fn read(path: &Path) -> Result<Scan> {
    let array = kinefold_recordings::read_npy(path)?;
    let sides: Vec<usize> = array.shape.into_iter().rev().collect();
    let shape = match sides[..] {
        [channels @ (1 | 3 | 4), _, _, ..] => Shape::new(channels, &sides[1..]),
        _ => Shape::new(1, &sides),
    };
    blame(path, shape.map(|shape| shape.scan(Grid::new(shape.size), array.values)))
}
