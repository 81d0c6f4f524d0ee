//! Kernel ridge regression, with the errors that it makes on groups of points that it has not seen.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par};

use crate::spectral::dense::product;
use crate::{Error, Points, Result};

/// A fitted regression: the prediction at `x` is the sum of `kernel(x, input) * coefficients` over the inputs.
#[derive(Debug, Clone)]
pub struct Ridge {
    /// A row for each input.
    pub coefficients: Points,
    /// Each input's output less the prediction of a fit without that input's group.
    pub held_out_errors: Points,
}

/// Fits `outputs`, which should have a mean of zero.
///
/// `kernel` takes two inputs' indices and their squared distance. `noise` is added to its diagonal. `groups` gives
/// each input's group.
///
/// # Panics
/// If `inputs`, `outputs` and `groups` differ in length.
pub fn ridge(
    inputs: &Points,
    outputs: &Points,
    groups: &[usize],
    noise: f32,
    kernel: impl Fn(usize, usize, f32) -> f32,
) -> Result<Ridge> {
    let n = inputs.len();
    assert!(outputs.len() == n && groups.len() == n, "every input needs an output and a group");
    let means: Vec<f32> =
        (0..inputs.dims()).map(|dim| inputs.rows().map(|row| row[dim]).sum::<f32>() / n as f32).collect();
    let centred = Mat::from_fn(inputs.dims(), n, |dim, point| inputs.row(point)[dim] - means[dim]);
    let mut gram = product(centred.transpose(), centred.as_ref());
    let lengths: Vec<f32> = (0..n).map(|at| gram[(at, at)]).collect();
    for column in 0..n {
        for (row, entry) in gram.col_as_slice_mut(column).iter_mut().enumerate().skip(column) {
            *entry = kernel(row, column, (lengths[row] + lengths[column] - 2.0 * *entry).max(0.0));
        }
        gram[(column, column)] += noise;
    }
    let root = inverse_root(gram)?;
    let outputs = MatRef::from_row_major_slice(outputs.as_slice(), n, outputs.dims());
    let coefficients = solve(&root, outputs);

    // Leaving a group out needs no new fit: its errors solve the group's own block of the inverse.
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by_key(|&at| groups[at]);
    let mut errors = Mat::zeros(n, outputs.ncols());
    for members in order.chunk_by(|&a, &b| groups[a] == groups[b]) {
        let columns = Mat::from_fn(n, members.len(), |row, at| root[(row, members[at])]);
        let own = Mat::from_fn(members.len(), outputs.ncols(), |at, output| coefficients[(members[at], output)]);
        let solved = solve(&inverse_root(product(columns.transpose(), columns.as_ref()))?, own.as_ref());
        members.iter().enumerate().for_each(|(at, &member)| errors.row_mut(member).copy_from(solved.row(at)));
    }
    let points =
        |matrix: Mat<f32>| Points::new(matrix.ncols(), matrix.row_iter().flat_map(|row| row.iter().copied()).collect());
    Ok(Ridge { coefficients: points(coefficients)?, held_out_errors: points(errors)? })
}

/// The inverse of the Cholesky factor of a matrix whose lower half is given.
fn inverse_root(mut matrix: Mat<f32>) -> Result<Mat<f32>> {
    let n = matrix.nrows();
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f32>(n, Par::Seq, Default::default()));
    cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, MemStack::new(&mut scratch), Default::default())
        .map_err(|_| Error::NotPositive)?;
    let mut inverse = Mat::zeros(n, n);
    invert_lower_triangular(inverse.as_mut(), matrix.as_ref(), Par::Seq);
    Ok(inverse)
}

fn solve(inverse_root: &Mat<f32>, right: MatRef<'_, f32>) -> Mat<f32> {
    product(inverse_root.transpose(), product(inverse_root.as_ref(), right).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_out_errors_equal_those_of_a_fit_without_the_group() {
        let kernel = |squared: f32| (-squared).exp();
        let fit = |xs: &[f32], groups: &[usize]| {
            let outputs = Points::new(1, xs.iter().map(|x| x.sin()).collect()).unwrap();
            ridge(&Points::new(1, xs.to_vec()).unwrap(), &outputs, groups, 0.05, |_, _, squared| kernel(squared))
                .unwrap()
        };
        let xs: Vec<f32> = (0..30).map(|at| at as f32 * 0.3).collect();
        let groups: Vec<usize> = (0..30).map(|at| at / 3 % 4).collect();
        let others: Vec<f32> = xs.iter().zip(&groups).filter(|(_, group)| **group != 2).map(|(x, _)| *x).collect();
        let (whole, without) = (fit(&xs, &groups), fit(&others, &vec![0; others.len()]));
        for at in (0..30).filter(|&at| groups[at] == 2) {
            let terms = others.iter().zip(without.coefficients.as_slice());
            let predicted: f32 = terms.map(|(x, coefficient)| kernel((x - xs[at]).powi(2)) * coefficient).sum();
            assert!((whole.held_out_errors.row(at)[0] - (xs[at].sin() - predicted)).abs() < 1e-3);
        }
    }
}
