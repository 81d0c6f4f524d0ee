//! Ever coarser copies of a graph's Laplacian, by smoothed aggregation (Vaněk, Mandel and Brezina, 1996). One cycle
//! through them roughly inverts it, in time and memory that grow only with the number of edges.

use faer::Mat;
use rayon::prelude::*;

use super::dense::{eigen, product};
use super::lobpcg::Operator;
use super::panel::{self, CHUNK, Panel, Row};
use super::sparse::Sparse;
use crate::{Graph, Result};

/// A level this small is inverted outright.
const COARSEST: usize = 48;
/// A link this share of a node's strongest may put the two in one aggregate.
const STRONG: f64 = 0.25;
/// A node follows at most this many aggregates, or coarse levels of data with many dimensions would fill up.
const MOST_PARENTS: usize = 4;
const DAMPING: f64 = 0.85;

/// A Laplacian, scaled by its nodes' masses so that its eigenproblem is an ordinary one.
pub(super) struct Level {
    matrix: Sparse,
    /// The root of each node's mass, which is also the eigenvector of zero.
    pub roots: Vec<f64>,
    total_mass: f64,
    /// The step of Jacobi's iteration at each node.
    relaxation: Vec<f64>,
    below: Below,
}

enum Below {
    Inverse(Mat<f64>),
    Coarser { level: Box<Level>, up: Sparse, down: Sparse, fine: Panel, coarse: [Panel; 2] },
}

impl Level {
    pub fn of(graph: &Graph) -> Result<Self> {
        let len = graph.len();
        let root = |row| graph.weights[graph.links(row)].iter().map(|&weight| f64::from(weight)).sum::<f64>().sqrt();
        let roots: Vec<f64> = (0..len).into_par_iter().with_min_len(CHUNK).map(root).collect();
        let inverses: Vec<f64> = roots.iter().map(|root| root.recip()).collect();
        let matrix = Sparse::build(len, 0, graph.targets.len() / len + 3, |row, _, chunk| {
            chunk.push(row as u32, 1.0);
            for (&target, &weight) in graph.targets[graph.links(row)].iter().zip(&graph.weights[graph.links(row)]) {
                chunk.push(target, -f64::from(weight) * (inverses[row] * inverses[target as usize]));
            }
        });
        Self::new(matrix, roots)
    }

    fn new(matrix: Sparse, roots: Vec<f64>) -> Result<Self> {
        // Half a row's absolute sum is the diagonal of a true Laplacian, and bounds the spectrum of any other.
        let step = |row: usize| {
            let sum: f64 = matrix.row(row).map(|(column, value)| value.abs() * roots[column]).sum();
            2.0 * DAMPING * roots[row] / sum.max(f64::MIN_POSITIVE)
        };
        let relaxation: Vec<f64> = (0..matrix.len).into_par_iter().with_min_len(CHUNK).map(step).collect();
        let below = if matrix.len <= COARSEST { invert(&matrix)? } else { coarsen(&matrix, &roots, &relaxation)? };
        Ok(Self { matrix, total_mass: roots.iter().map(|root| root * root).sum(), roots, relaxation, below })
    }

    /// The next level, if it has at least `least` nodes.
    pub fn coarser(&mut self, least: usize) -> Option<&mut Self> {
        match &mut self.below {
            Below::Coarser { level, .. } if level.roots.len() >= least => Some(level),
            _ => None,
        }
    }

    /// Carries vectors of the next level up to this one.
    pub fn interpolate(&self, coarse: &[Row]) -> Panel {
        let mut fine = panel::zeros(self.matrix.len);
        if let Below::Coarser { up, .. } = &self.below {
            up.multiply(coarse, &mut fine, |_, sum, _| sum);
        }
        fine
    }

    /// Removes the eigenvector of zero.
    pub fn deflate(&self, vectors: &mut [Row]) {
        let overlap = |(first, rows): (usize, &mut [Row])| {
            rows.iter().zip(&self.roots[first..]).fold(Row::default(), |sum, (row, &root)| sum.plus(false, root, row))
        };
        let share = panel::sum(panel::chunks(vectors).map(overlap).collect()).times(-1.0 / self.total_mass);
        panel::chunks(vectors).for_each(|(first, rows)| {
            rows.iter_mut().zip(&self.roots[first..]).for_each(|(row, &root)| *row = row.plus(false, root, &share));
        });
    }

    fn cycle(&mut self, right: &[Row], solution: &mut [Row]) {
        let relaxation = &self.relaxation;
        match &mut self.below {
            Below::Inverse(inverse) => {
                for (at, row) in solution.iter_mut().enumerate() {
                    let terms = inverse.col_as_slice(at).iter().zip(right);
                    *row = terms.fold(Row::default(), |sum, (&factor, right)| sum.plus(false, factor, right));
                }
            }
            Below::Coarser { level, up, down, fine, coarse: [coarse_right, coarse_solution] } => {
                panel::chunks(fine).for_each(|(first, rows)| {
                    (first..).zip(rows).for_each(|(at, row)| *row = right[at].times(relaxation[at]));
                });
                self.matrix.multiply(fine, solution, |at, sum, _| right[at].plus(false, -1.0, &sum));
                down.multiply(solution, coarse_right, |_, sum, _| sum);
                level.cycle(coarse_right, coarse_solution);
                up.multiply(coarse_solution, fine, |_, sum, old| sum.plus(false, 1.0, old));
                let relaxed =
                    |at: usize, sum, _: &Row| fine[at].plus(false, relaxation[at], &right[at].plus(false, -1.0, &sum));
                self.matrix.multiply(fine, solution, relaxed);
            }
        }
    }
}

impl Operator for Level {
    fn apply(&self, vectors: &[Row], images: &mut [Row]) {
        self.matrix.multiply(vectors, images, |_, sum, _| sum);
    }

    fn precondition(&mut self, residuals: &[Row], corrections: &mut [Row]) {
        self.cycle(residuals, corrections);
        self.deflate(corrections);
    }

    /// The residual in the norm of the inverse. Unlike its plain length, that stays a true guide when the eigenvalue
    /// is tiny, as on a long curve.
    fn error(&self, value: f64, energy: f64) -> f64 {
        (energy / value.max(1e-16)).sqrt()
    }
}

/// The inverse, apart from the eigenvector of zero.
fn invert(matrix: &Sparse) -> Result<Below> {
    let mut dense = Mat::zeros(matrix.len, matrix.len);
    (0..matrix.len).for_each(|row| matrix.row(row).for_each(|(column, value)| dense[(row, column)] = value));
    let (values, vectors) = eigen(dense.as_ref())?;
    let least = (1e-14 * values[matrix.len - 1]).max(1e-18);
    let half =
        Mat::from_fn(matrix.len, matrix.len - 1, |row, at| vectors[(row, at + 1)] / values[at + 1].max(least).sqrt());
    Ok(Below::Inverse(product(half.as_ref(), half.transpose())))
}

fn coarsen(matrix: &Sparse, roots: &[f64], relaxation: &[f64]) -> Result<Below> {
    let (aggregates, count) = aggregate(matrix, roots);
    // One step of Jacobi's iteration blurs each aggregate into its surroundings.
    let shares = Sparse::build(matrix.len, count, MOST_PARENTS, |row, sums, chunk| {
        let (own, step) = (aggregates[row], relaxation[row] / roots[row]);
        sums.add(matrix.row(row).map(|(column, value)| (aggregates[column] as usize, -step * value * roots[column])));
        // Its own aggregate is always kept, so that none is left without mass. The others compete, largest first.
        let mut parents = [(own, 0.0); MOST_PARENTS];
        sums.drain(|parent, share| {
            let mut entry = (parent, share);
            if parent == own {
                parents[0].1 = (1.0 + share).max(1.0 - DAMPING);
                return;
            }
            for kept in &mut parents[1..] {
                (*kept, entry) = if entry.1 > kept.1 { (entry, *kept) } else { (*kept, entry) };
            }
        });
        let kept = || parents.iter().filter(|entry| entry.1 > 0.0);
        let total: f64 = kept().map(|entry| entry.1).sum();
        kept().for_each(|&(parent, share)| chunk.push(parent, share / total));
    });
    let mut masses = vec![0.0; count];
    for (row, root) in roots.iter().enumerate() {
        shares.row(row).for_each(|(parent, share)| masses[parent] += share * root * root);
    }
    let coarse_roots: Vec<f64> = masses.into_iter().map(f64::sqrt).collect();
    let up = Sparse::build(matrix.len, 0, MOST_PARENTS, |row, _, chunk| {
        shares
            .row(row)
            .for_each(|(parent, share)| chunk.push(parent as u32, share * roots[row] / coarse_roots[parent]));
    });
    let (down, half) = rayon::join(|| up.transposed(count), || matrix.times(&up, count));
    let coarse = down.times(&half, count);
    drop((shares, half));
    let level = Box::new(Level::new(coarse, coarse_roots)?);
    Ok(Below::Coarser { level, up, down, fine: panel::zeros(matrix.len), coarse: [0; 2].map(|_| panel::zeros(count)) })
}

/// Each node's aggregate, and how many there are: at most half as many as nodes.
fn aggregate(matrix: &Sparse, roots: &[f64]) -> (Vec<u32>, usize) {
    const FREE: u32 = u32::MAX;
    let links =
        |row: usize| matrix.row(row).filter(move |link| link.0 != row).map(|(to, value)| (to, -value * roots[to]));
    let (mut aggregates, mut count) = (vec![FREE; matrix.len], 0);
    let mut leftovers = Vec::new();
    for row in 0..matrix.len {
        if aggregates[row] != FREE {
            continue;
        }
        let least = STRONG * links(row).fold(0.0, |most, link| link.1.max(most));
        let strong = || links(row).filter(|link| link.1 >= least).map(|link| link.0);
        let (free, all) =
            strong().fold((0, 0), |(free, all), to| (free + usize::from(aggregates[to] == FREE), all + 1));
        if free > 0 && 3 * free >= 2 * all {
            for node in strong().chain([row]) {
                aggregates[node] = aggregates[node].min(count);
            }
            count += 1;
        } else {
            leftovers.push(row);
        }
    }
    let seeded = aggregates.clone();
    for row in leftovers.into_iter().filter(|&row| seeded[row] == FREE) {
        let strongest = links(row).filter(|link| seeded[link.0] != FREE).max_by(|a, b| a.1.total_cmp(&b.1));
        aggregates[row] = strongest.map_or(0, |link| seeded[link.0]);
    }
    (aggregates, count.max(1) as usize)
}
