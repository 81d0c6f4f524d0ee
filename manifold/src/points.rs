//! A set of points in one flat array.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Finite points of equal dimension, stored row after row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Points {
    dims: usize,
    values: Vec<f32>,
}

#[derive(Deserialize)]
struct Unchecked {
    dims: usize,
    values: Vec<f32>,
}

impl TryFrom<Unchecked> for Points {
    type Error = Error;

    fn try_from(stored: Unchecked) -> Result<Self> {
        Self::new(stored.dims, stored.values)
    }
}

impl Points {
    /// Takes `dims` values for each point in turn.
    pub fn new(dims: usize, values: Vec<f32>) -> Result<Self> {
        if dims == 0 || !values.len().is_multiple_of(dims) {
            return Err(Error::Shape { values: values.len(), dims });
        }
        // Without an early exit the check is vectorised.
        if values.iter().fold(true, |all, value| all & value.is_finite()) {
            return Ok(Self { dims, values });
        }
        let at = values.iter().take_while(|value| value.is_finite()).count();
        Err(Error::NotFinite { row: at / dims, column: at % dims })
    }

    /// For averages of valid points, which need no second check.
    pub(crate) fn from_averages(dims: usize, values: Vec<f32>) -> Self {
        Self { dims, values }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.values.len() / self.dims
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in each point.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// One point.
    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.dims..][..self.dims]
    }

    /// Every point in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.dims)
    }

    /// The points with these indices, in that order.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut values = Vec::new();
        indices.into_iter().for_each(|index| values.extend_from_slice(self.row(index)));
        Self { dims: self.dims, values }
    }

    /// All values, row after row.
    pub fn as_slice(&self) -> &[f32] {
        &self.values
    }

    /// The first `dims` values of every point.
    pub(crate) fn leading(&self, dims: usize) -> Self {
        Self { dims, values: self.rows().flat_map(|row| &row[..dims]).copied().collect() }
    }

    pub(crate) fn mean(&self) -> Vec<f32> {
        let mut sum = vec![0.0; self.dims];
        for row in self.rows() {
            sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        sum.iter().map(|sum| (sum / self.len() as f64) as f32).collect()
    }

    /// The first row of each distinct point, and for every row its place among those.
    pub(crate) fn distinct(&self) -> (Vec<usize>, Vec<usize>) {
        let bits = (2 * self.len()).next_power_of_two().ilog2().max(1);
        let mut slots = vec![u32::MAX; 1 << bits];
        let mut firsts: Vec<usize> = Vec::new();
        let place = |(index, row): (usize, &[f32])| {
            // Adding zero makes one value of 0 and -0.
            let mix = |hash: u64, value: &f32| {
                (hash.rotate_left(29) ^ u64::from((value + 0.0).to_bits())).wrapping_mul(GOLDEN)
            };
            let mut slot = (row.iter().fold(0, mix) >> (64 - bits)) as usize;
            while firsts.get(slots[slot] as usize).is_some_and(|&first| self.row(first) != row) {
                slot = (slot + 1) % slots.len();
            }
            if slots[slot] == u32::MAX {
                slots[slot] = firsts.len() as u32;
                firsts.push(index);
            }
            slots[slot] as usize
        };
        let places = self.rows().enumerate().map(place).collect();
        (firsts, places)
    }
}

/// 2^64 over the golden ratio, whose multiples are spread evenly.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// At most `most` rising indices below `len`, one from each equal stretch. Their spacing is uneven, so that they
/// cannot fall in step with a grid or a cycle.
pub(crate) fn spread(len: usize, most: usize) -> Vec<usize> {
    let count = len.min(most);
    let pick = |at: usize| {
        let (start, end) = (at * len / count, (at + 1) * len / count);
        start + (((at * at) as u64).wrapping_mul(GOLDEN) >> 33) as usize % (end - start)
    };
    (0..count).map(pick).collect()
}

pub(crate) fn subtract(rows: &[f32], centre: &[f32]) -> Vec<f32> {
    let mut rows = rows.to_vec();
    for row in rows.chunks_exact_mut(centre.len()) {
        row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
    }
    rows
}

/// Summed in eight lanes so that the compiler may vectorise it.
#[inline(always)]
pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum();
    if a_blocks.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            lanes[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + rest
}
