//! Classical multidimensional scaling.

use rayon::prelude::*;

use crate::embedding::check_dims;
use crate::spectral::panel::{self, Row, combination};
use crate::spectral::{Eigenpairs, largest_eigenpairs};
use crate::{Embedding, Error, Items, MAX_DENSE, Result};

/// An eigenvalue under this share of the largest is the rounding of the distances.
const NEGLIGIBLE: f64 = 1e-7;

/// Coordinates whose distances best match all the items' dissimilarities, in their units. The eigenvalues are those of
/// the doubly centred matrix, largest first.
pub fn classical_scaling(items: Items<'_>, dims: usize) -> Result<Embedding> {
    check_dims(dims)?;
    let len = items.len();
    if len > MAX_DENSE {
        let alternative = "use PCA, which gives the same for points, or Isomap with landmarks";
        return Err(Error::TooLarge { what: "classical scaling", size: len, limit: MAX_DENSE, alternative });
    }
    if matches!(items, Items::Pairs(..)) {
        return Err(Error::Setting("classical scaling needs the distance of every pair; use Isomap".into()));
    }
    items.check_all_pairs()?;
    let mut squared = vec![0.0; len * len];
    squared.par_chunks_mut(len.max(1)).enumerate().try_for_each(|(a, row)| {
        row.iter_mut().enumerate().try_for_each(|(b, entry)| items.squared(a, b).map(|squared| *entry = squared))
    })?;
    let Eigenpairs { values, mut vectors, errors } = scale(&squared, len, dims)?;
    vectors.iter_mut().zip(&values).for_each(|(vector, value)| vector.iter_mut().for_each(|y| *y *= value.sqrt()));
    Embedding::new(len, dims, &vectors, &values, &errors)
}

/// The largest positive eigenpairs of `-½ J S J`, for squared distances `S` and the centring matrix `J`.
pub(crate) fn scale(squared: &[f32], len: usize, dims: usize) -> Result<Eigenpairs> {
    let centre = |rows: &mut [Row]| {
        let mean = panel::sum(rows.to_vec()).times(1.0 / len as f64);
        rows.iter_mut().for_each(|row| *row = row.plus(false, -1.0, &mean));
    };
    let trace = squared.iter().map(|&entry| f64::from(entry)).sum::<f64>() / (2 * len.max(1)) as f64;
    let mut pairs = largest_eigenpairs(len, dims, 0.2 * NEGLIGIBLE * trace, |vectors, images| {
        let mut vectors = vectors.to_vec();
        centre(&mut vectors);
        let rows = images.par_iter_mut().zip(squared.par_chunks(len)).with_min_len(128);
        rows.for_each(|(image, row)| *image = combination(row, &vectors).times(-0.5));
        centre(images);
    })?;
    let kept = pairs.values.iter().take_while(|&&value| value > NEGLIGIBLE * trace).count();
    pairs.values.truncate(kept);
    pairs.vectors.truncate(kept);
    pairs.errors.truncate(kept);
    Ok(pairs)
}
