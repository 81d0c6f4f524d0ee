//! Principal component analysis.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::embedding::{check_dims, sign};
use crate::local::blend;
use crate::points::{Points, subtract};
use crate::spectral::largest_eigenpairs;
use crate::spectral::panel::{Row, combination};
use crate::wide::{dot, vectorised};
use crate::{Embedding, Error, Result};

/// The points are summed in this many parts, whatever the number of threads.
const PARTS: usize = 8;
/// A variance under this share of the total is the rounding of the points.
const NEGLIGIBLE: f64 = 1e-13;

/// The axes along which some points vary most.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pca {
    pub(crate) mean: Vec<f32>,
    /// A unit row for each coordinate, or zeros where the points have no more directions.
    pub(crate) axes: Points,
}

impl Pca {
    /// The first `dims` axes, and the points' coordinates on them. The eigenvalues are the variances.
    pub fn fit(points: &Points, dims: usize) -> Result<(Self, Embedding)> {
        check_dims(dims)?;
        let (len, width) = (points.len(), points.dims());
        if len < 2 {
            return Err(Error::TooFew(len));
        }
        let mean = points.mean();
        let centred = subtract(points.as_slice(), &mean);
        let share = 1.0 / (len - 1) as f64;
        let total = share * centred.chunks_exact(width).map(|row| f64::from(dot(row, row))).sum::<f64>();
        let pairs = largest_eigenpairs(width, dims, 100.0 * NEGLIGIBLE * total, |vectors, images| {
            let parts = centred.par_chunks(len.div_ceil(PARTS) * width).map(|rows| scatter(rows, vectors));
            images.fill(Row::default());
            for part in parts.collect::<Vec<_>>() {
                images.iter_mut().zip(&part).for_each(|(image, part)| *image = image.plus(false, share, part));
            }
        })?;
        let found = pairs.values.iter().take_while(|&&value| value > NEGLIGIBLE * total).count();
        let (mut axes, mut columns) = (vec![0.0; dims * width], Vec::new());
        for (axis, vector) in axes.chunks_exact_mut(width).zip(&pairs.vectors[..found]) {
            axis.iter_mut().zip(vector).for_each(|(axis, &value)| *axis = value as f32);
            let column: Vec<f64> = centred.chunks_exact(width).map(|row| dot(row, axis).into()).collect();
            let sign = sign(&column) as f32;
            axis.iter_mut().for_each(|value| *value *= sign);
            columns.push(column);
        }
        let embedding = Embedding::new(len, dims, &columns, &pairs.values, &pairs.errors[..found])?;
        Ok((Self { mean, axes: Points::new(width, axes)? }, embedding))
    }

    /// The coordinates of any points.
    pub fn map(&self, points: &Points) -> Result<Points> {
        Error::check_width(points, self.mean.len())?;
        let centred = subtract(points.as_slice(), &self.mean);
        let scores = centred.chunks_exact(points.dims()).flat_map(|row| self.axes.rows().map(|axis| dot(row, axis)));
        Points::new(self.axes.len(), scores.collect())
    }

    /// The points at these coordinates.
    pub fn reconstruct(&self, coordinates: &Points) -> Result<Points> {
        Error::check_width(coordinates, self.axes.len())?;
        let all: Vec<usize> = (0..self.axes.len()).collect();
        let mut points = vec![0.0; coordinates.len() * self.axes.dims()];
        for (point, scores) in points.chunks_exact_mut(self.axes.dims()).zip(coordinates.rows()) {
            blend(&self.axes, &all, scores, point);
            point.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value += mean);
        }
        Points::new(self.axes.dims(), points)
    }

    /// The same with the first `dims` axes only.
    pub(crate) fn leading(&self, dims: usize) -> Self {
        Self { mean: self.mean.clone(), axes: self.axes.select(0..dims) }
    }
}

vectorised! {
    /// `Xᵀ X V`, without the matrix `Xᵀ X`, which is too large for images.
    fn scatter[fused](rows: &[f32], vectors: &[Row]) -> Vec<Row> {
        let mut sums = vec![Row::default(); vectors.len()];
        for row in rows.chunks_exact(vectors.len()) {
            let scores = combination(row, vectors);
            for (sum, &value) in sums.iter_mut().zip(row) {
                *sum = sum.plus(fused, value.into(), &scores);
            }
        }
        sums
    }
}
