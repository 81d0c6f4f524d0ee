//! The smallest eigenpairs of a small graph's normalised Laplacian, or of one that multigrid cannot solve.
//!
//! A block Davidson iteration whose correction is a sparse Cholesky solve, which makes it a restarted shift-invert
//! Krylov method. A block finds repeated eigenvalues, such as a ring's, that a single Lanczos vector misses. On a
//! small graph the first block spans the whole space, and the one step is a dense solve.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::matmul;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::sparse::linalg::cholesky::factorize_symbolic_cholesky;
use faer::sparse::{SparseColMat, Triplet};
use faer::{Accum, Conj, Mat, MatRef, Par, Side};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Eigenpairs;
use super::dense::{eigen, failed, product};
use crate::{Error, Graph, Result};

/// Makes the singular Laplacian positive definite.
const SHIFT: f64 = 1e-7;
/// Graphs up to this size are solved densely.
const DENSE_POINTS: usize = 48;
/// Vectors beyond those wanted, so that a close next eigenvalue does not slow the last one.
const GUARD_VECTORS: usize = 2;
/// The search space is restarted at this many blocks.
const MAX_BLOCKS: usize = 6;
const MAX_STEPS: usize = 500;

/// `I - D^-½ W D^-½`, whose eigenvectors are those of `L y = λ D y` times `D^½`.
struct Laplacian {
    root_degrees: Vec<f64>,
    /// The entries above the diagonal.
    upper: Vec<Triplet<usize, usize, f64>>,
}

impl Laplacian {
    fn normalised(graph: &Graph) -> Self {
        let edges = graph.edges();
        let mut degrees = vec![0.0; graph.len()];
        for &(a, b, weight) in &edges {
            degrees[a] += f64::from(weight);
            degrees[b] += f64::from(weight);
        }
        let roots: Vec<f64> = degrees.into_iter().map(f64::sqrt).collect();
        let upper = edges.iter().map(|&(a, b, w)| Triplet::new(a, b, -f64::from(w) / (roots[a] * roots[b])));
        Self { upper: upper.collect(), root_degrees: roots }
    }

    fn apply(&self, vector: &[f64], image: &mut [f64]) {
        image.copy_from_slice(vector);
        for entry in &self.upper {
            image[entry.row] += entry.val * vector[entry.col];
            image[entry.col] += entry.val * vector[entry.row];
        }
    }

    fn shifted_upper_triangle(&self) -> Result<SparseColMat<usize, f64>> {
        let n = self.root_degrees.len();
        let mut entries = self.upper.clone();
        entries.extend((0..n).map(|i| Triplet::new(i, i, 1.0 + SHIFT)));
        SparseColMat::try_new_from_triplets(n, n, &entries).map_err(failed)
    }
}

/// The `count` smallest solutions of `L y = λ D y` after the constant one. Only pairs whose residual has been
/// checked are returned.
pub(crate) fn smallest_eigenpairs(graph: &Graph, count: usize) -> Result<Eigenpairs> {
    let laplacian = &Laplacian::normalised(graph);
    let n = laplacian.root_degrees.len();
    let matrix = laplacian.shifted_upper_triangle()?;
    let symbolic = factorize_symbolic_cholesky(matrix.symbolic(), Side::Upper, Default::default(), Default::default())
        .map_err(failed)?;
    let block = if n <= DENSE_POINTS { n - 1 } else { (count + GUARD_VECTORS).min(n - 1) };
    let mut scratch = MemBuffer::new(
        symbolic
            .factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default())
            .or(symbolic.solve_in_place_scratch::<f64>(block, Par::Seq)),
    );
    let stack = MemStack::new(&mut scratch);
    let mut factor = vec![0.0; symbolic.len_val()];
    let cholesky = symbolic
        .factorize_numeric_llt(
            &mut factor,
            matrix.rb(),
            Side::Upper,
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .map_err(failed)?;

    let mut space = SearchSpace::new(laplacian, (1 + MAX_BLOCKS * block).min(n + block));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    space.extend(Mat::from_fn(n, block, |_, _| random.random::<f64>() - 0.5));
    let mut worst = f64::INFINITY;
    for _ in 0..MAX_STEPS {
        let (mut values, rotation) = space.ritz_pairs()?;
        let leading = rotation.subcols(0, block.min(values.len()));
        let (vectors, mut residuals) = (product(space.basis(), leading), product(space.images(), leading));
        let (mut open, mut errors) = (Vec::new(), Vec::new());
        worst = 0.0;
        for (column, &value) in values.iter().enumerate().take(leading.ncols()) {
            let residual = residuals.col_as_slice_mut(column);
            residual.iter_mut().zip(vectors.col_as_slice(column)).for_each(|(r, v)| *r -= value * v);
            let size = norm(residual);
            errors.push(size / value.max(1e-5));
            if size.is_nan() || size > 1e-10 + 1e-5 * value {
                worst = worst.max(size);
                open.push(column);
            }
        }
        if values.len() >= count && open.first().is_none_or(|&column| column >= count) {
            values.truncate(count);
            let column =
                |at| vectors.col_as_slice(at).iter().zip(&laplacian.root_degrees).map(|(v, d)| v / d).collect();
            return Ok(Eigenpairs { values, vectors: (0..count).map(column).collect(), errors });
        }
        let mut corrections = Mat::from_fn(n, open.len(), |row, column| residuals[(row, open[column])]);
        cholesky.solve_in_place_with_conj(Conj::No, corrections.rb_mut(), Par::Seq, stack);
        if space.len + open.len() > space.vectors.ncols() {
            space.restart(rotation.subcols(0, 2 * block), &values);
        }
        space.extend(corrections);
    }
    Err(Error::Eigenproblem(format!("a residual of {worst:.1e} was left after {MAX_STEPS} steps")))
}

/// Orthonormal vectors, the Laplacian applied to each, and the Laplacian projected onto them. Column 0 is the known
/// null vector: it keeps the others orthogonal to it and takes no further part.
struct SearchSpace<'a> {
    laplacian: &'a Laplacian,
    vectors: Mat<f64>,
    images: Mat<f64>,
    projected: Mat<f64>,
    len: usize,
}

impl<'a> SearchSpace<'a> {
    fn new(laplacian: &'a Laplacian, capacity: usize) -> Self {
        let null = &laplacian.root_degrees;
        let mut vectors = Mat::zeros(null.len(), capacity);
        vectors.col_as_slice_mut(0).copy_from_slice(null);
        normalise(vectors.col_as_slice_mut(0));
        Self { laplacian, images: vectors.clone(), vectors, projected: Mat::zeros(capacity, capacity), len: 1 }
    }

    fn basis(&self) -> MatRef<'_, f64> {
        self.vectors.subcols(1, self.len - 1)
    }

    fn images(&self) -> MatRef<'_, f64> {
        self.images.subcols(1, self.len - 1)
    }

    /// Adds what is new in each direction.
    fn extend(&mut self, mut directions: Mat<f64>) {
        let first = self.len;
        for column in 0..directions.ncols() {
            normalise(directions.col_as_slice_mut(column));
            // A pass that cancels much leaves rounding error along the basis, which the next pass removes.
            let is_new = (0..3).any(|_| {
                let known = self.vectors.subcols(0, self.len);
                let overlap = product(known.transpose(), directions.subcols(column, 1));
                matmul(directions.subcols_mut(column, 1), Accum::Add, known, &overlap, -1.0, Par::Seq);
                normalise(directions.col_as_slice_mut(column)) > 0.1
            });
            if is_new && self.len < directions.nrows() {
                let direction = directions.col_as_slice(column);
                self.vectors.col_as_slice_mut(self.len).copy_from_slice(direction);
                self.laplacian.apply(direction, self.images.col_as_slice_mut(self.len));
                self.len += 1;
            }
        }
        let rows = product(self.images.subcols(first, self.len - first).transpose(), self.basis());
        self.projected.submatrix_mut(first - 1, 0, rows.nrows(), rows.ncols()).copy_from(&rows);
    }

    /// The best eigenvalues that the space holds, smallest first, and their vectors in terms of the basis.
    fn ritz_pairs(&self) -> Result<(Vec<f64>, Mat<f64>)> {
        eigen(self.projected.submatrix(0, 0, self.len - 1, self.len - 1))
    }

    /// Shrinks the space to the given Ritz vectors.
    fn restart(&mut self, rotation: MatRef<'_, f64>, values: &[f64]) {
        let kept = rotation.ncols();
        let (vectors, images) = (product(self.basis(), rotation), product(self.images(), rotation));
        self.vectors.subcols_mut(1, kept).copy_from(&vectors);
        self.images.subcols_mut(1, kept).copy_from(&images);
        self.projected.fill(0.0);
        (0..kept).for_each(|i| self.projected[(i, i)] = values[i]);
        self.len = 1 + kept;
    }
}

fn norm(vector: &[f64]) -> f64 {
    vector.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Returns the length that the vector had.
fn normalise(vector: &mut [f64]) -> f64 {
    let length = norm(vector);
    let scale = 1.0 / length.max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value *= scale);
    length
}
