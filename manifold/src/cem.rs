//! Conditional expectation manifolds (Gerber, Tasdizen and Whitaker, 2009).
//!
//! The coordinate mapping `f` is a kernel mean of parameters held at the points, and the manifold `g` is the kernel
//! mean of the points whose `f` is near. Gradient descent moves the parameters to bring `g(f(y))` close to `y`.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::local::{SHARPNESS, blend, blend_each, kernel_values, kernel_weights};
use crate::neighbours::Search;
use crate::points::{Points, spread, squared_distance};
use crate::quality::mean;
use crate::wide::dot;
use crate::{Error, Neighbours, Result, nearest};

/// A larger set is fitted on a sample of this size.
const MOST_POINTS: usize = 4000;
const LEAST_POINTS: usize = 20;
/// One block in this many is held out.
const FOLDS: usize = 5;
const MOST_STEPS: usize = 300;
/// How many points the kernels may blend. The widest is taken whose held-out error is within a factor of the least:
/// even held-out error rewards a manifold that winds through the noise, and a narrow kernel lets it.
const LADDER: [usize; 9] = [6, 9, 13, 20, 30, 45, 65, 100, 150];
const SMOOTHNESS: f32 = 1.4;
/// Steps without a better held-out error before descent stops, and the gain that counts as better. Slower gains come
/// from that winding.
const PATIENCE: usize = 12;
const GAIN: f32 = 0.98;
/// A step's length, against the bandwidth of `g`.
const RATE: f32 = 0.1;

/// A fitted manifold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cem {
    points: Points,
    parameters: Points,
    /// `f` at the points.
    coordinates: Points,
    descent: Descent,
}

/// What the optimisation chose and gained.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Descent {
    /// How many points `f` and `g` blend.
    pub neighbours: usize,
    /// The steps after which the held-out error was least.
    pub steps: usize,
    /// The mean squared reconstruction error of the held-out points before the first step.
    pub start_error: f32,
    /// The same after the last.
    pub error: f32,
}

impl Cem {
    /// Optimises the coordinates `start` for as many steps as lower the error of held-out points, but no more than
    /// `most_steps`. Points are held out in runs of `block`, which for a recording should outlast the likeness of
    /// successive frames.
    pub fn fit(points: &Points, start: &Points, block: usize, most_steps: Option<usize>) -> Result<Self> {
        if start.len() != points.len() {
            return Err(Error::Setting("every point needs starting coordinates".into()));
        }
        let sample = spread(points.len(), MOST_POINTS);
        let blocks: Vec<usize> = sample.iter().map(|point| point / block.max(1)).collect();
        if sample.len() < LEAST_POINTS || blocks[blocks.len() - 1] + 1 < FOLDS {
            let needs =
                format!("at least {LEAST_POINTS} distinct points in {FOLDS} blocks; give more, or shorter blocks");
            return Err(Error::Setting(format!("a conditional expectation manifold needs {needs}")));
        }
        let (points, start) = (points.select(sample.iter().copied()), start.select(sample));
        let (held, kept): (Vec<usize>, Vec<usize>) = (0..points.len()).partition(|&at| blocks[at] % FOLDS == FOLDS / 2);
        let part = |all: &Points| all.select(kept.iter().copied());
        let (training, held) = (part(&points), points.select(held));
        let kept_blocks: Vec<usize> = kept.iter().map(|&at| blocks[at]).collect();

        let held_out = |parameters: &Points, to_kept: &Neighbours, to_held: &Neighbours, k: usize| {
            let around = nearest(&kernel_means(parameters, to_kept), &kernel_means(parameters, to_held), k);
            mean(kernel_means(&training, &around).rows().zip(held.rows()).map(|(a, b)| squared_distance(a, b)))
        };
        let first = part(&start);
        let most = (kept.len() / 4).min((3.3 * (points.len() as f32).sqrt()) as usize).max(LADDER[0]);
        let rung = |k| (k, held_out(&first, &nearest(&training, &training, k), &nearest(&training, &held, k), k));
        let ladder: Vec<(usize, f32)> = LADDER.into_iter().take_while(|&k| k <= most).map(rung).collect();
        let least = ladder.iter().map(|rung| rung.1).fold(f32::INFINITY, f32::min);
        let k = ladder.iter().rfind(|rung| rung.1 <= SMOOTHNESS * least).map_or(LADDER[0], |rung| rung.0);
        let mut trial = Optimiser::new(&training, &kept_blocks, first, k);
        let to_held = nearest(&training, &held, k);
        let held_out = |trial: &Optimiser<'_>, k| held_out(&trial.parameters, &trial.with_own.around, &to_held, k);
        let start_error = held_out(&trial, k);
        let mut descent = Descent { neighbours: k, steps: 0, start_error, error: start_error };
        for step in 1..=most_steps.unwrap_or(MOST_STEPS) {
            trial.step(k);
            let error = held_out(&trial, k);
            if error < GAIN * descent.error {
                (descent.steps, descent.error) = (step, error);
            } else if step >= descent.steps + PATIENCE {
                break;
            }
        }

        let mut whole = Optimiser::new(&points, &blocks, start, k);
        (0..descent.steps).for_each(|_| whole.step(k));
        let (coordinates, parameters) = (whole.coordinates(), whole.parameters);
        Ok(Self { points, parameters, coordinates, descent })
    }

    /// What the optimisation chose and gained.
    pub fn descent(&self) -> Descent {
        self.descent
    }

    /// The coordinate mapping `f`.
    pub fn map(&self, points: &Points) -> Result<Points> {
        Error::check_width(points, self.points.dims())?;
        Ok(kernel_regress(&self.points, &self.parameters, points, self.descent.neighbours))
    }

    /// The manifold `g`.
    pub fn reconstruct(&self, coordinates: &Points) -> Result<Points> {
        Error::check_width(coordinates, self.coordinates.dims())?;
        Ok(kernel_regress(&self.coordinates, &self.points, coordinates, self.descent.neighbours))
    }

    pub(crate) fn is_consistent(&self) -> bool {
        [&self.parameters, &self.coordinates].iter().all(|part| part.len() == self.points.len())
    }
}

/// The kernel mean of `outputs` over each query's `k` nearest `inputs`.
pub(crate) fn kernel_regress(inputs: &Points, outputs: &Points, queries: &Points, k: usize) -> Points {
    // In parts, since the neighbours of a million queries would take more memory than everything else.
    let part = |rows: &[f32]| {
        kernel_means(outputs, &nearest(inputs, &Points::from_averages(queries.dims(), rows.to_vec()), k))
    };
    let parts: Vec<Points> = queries.as_slice().chunks(queries.dims() << 16).map(part).collect();
    Points::from_averages(outputs.dims(), parts.iter().flat_map(Points::as_slice).copied().collect())
}

fn kernel_means(values: &Points, around: &Neighbours) -> Points {
    blend_each(values, around.len(), |query| (around.indices(query), kernel_weights(around.squared_distances(query))))
}

/// `f` at fixed queries, as a sparse matrix on the parameters.
struct Mapping {
    around: Neighbours,
    weights: Vec<Vec<f32>>,
}

impl Mapping {
    fn new(around: Neighbours) -> Self {
        Self { weights: (0..around.len()).map(|at| kernel_weights(around.squared_distances(at))).collect(), around }
    }

    fn apply(&self, parameters: &Points) -> Points {
        blend_each(parameters, self.weights.len(), |at| (self.around.indices(at), self.weights[at].clone()))
    }

    /// Adds the gradient at the parameters, given that at the coordinates.
    fn pull_back(&self, at_coordinates: &[f32], gradient: &mut [f32], dims: usize) {
        for (at, slope) in at_coordinates.chunks_exact(dims).enumerate() {
            for (&other, weight) in self.around.indices(at).iter().zip(&self.weights[at]) {
                gradient[other * dims..][..dims].iter_mut().zip(slope).for_each(|(sum, slope)| *sum += weight * slope);
            }
        }
    }
}

/// Descent on the error of reconstructing each point without its own block, in `f` and in `g`. With it, a point would
/// simply be moved away from the others and reconstruct itself.
struct Optimiser<'a> {
    points: &'a Points,
    blocks: &'a [usize],
    parameters: Points,
    with_own: Mapping,
    without_own: Mapping,
    /// Running means of the gradient and of its square.
    momentum: Vec<f32>,
    power: f32,
}

impl<'a> Optimiser<'a> {
    fn new(points: &'a Points, blocks: &'a [usize], parameters: Points, k: usize) -> Self {
        let with_own = Mapping::new(nearest(points, points, k));
        let without_own = Mapping::new(Search::outside(k, blocks, blocks).run(points, points));
        Self {
            points,
            blocks,
            momentum: vec![0.0; parameters.as_slice().len()],
            parameters,
            with_own,
            without_own,
            power: 0.0,
        }
    }

    fn coordinates(&self) -> Points {
        self.with_own.apply(&self.parameters)
    }

    /// The gradient of the summed squared error at the parameters, and the mean bandwidth of `g`.
    fn gradient(&self, k: usize) -> (Vec<f32>, f32) {
        let (sites, queries, dims) =
            (self.coordinates(), self.without_own.apply(&self.parameters), self.parameters.dims());
        let around = Search::outside(k, self.blocks, self.blocks).run(&sites, &queries);
        let slopes = |at: usize| slopes(self.points, at, around.indices(at), around.squared_distances(at));
        let slopes: Vec<Vec<f32>> = (0..queries.len()).into_par_iter().with_min_len(64).map(slopes).collect();
        let [mut at_sites, mut at_queries, mut gradient] = [0; 3].map(|_| vec![0.0; self.momentum.len()]);
        for (at, slopes) in slopes.iter().enumerate() {
            for (&other, slope) in around.indices(at).iter().zip(slopes) {
                for (dim, (query, site)) in queries.row(at).iter().zip(sites.row(other)).enumerate() {
                    at_queries[at * dims + dim] += 2.0 * slope * (query - site);
                    at_sites[other * dims + dim] -= 2.0 * slope * (query - site);
                }
            }
        }
        self.with_own.pull_back(&at_sites, &mut gradient, dims);
        self.without_own.pull_back(&at_queries, &mut gradient, dims);
        (gradient, mean((0..queries.len()).filter_map(|at| around.squared_distances(at).last()).map(|far| far.sqrt())))
    }

    fn step(&mut self, k: usize) {
        let (gradient, bandwidth) = self.gradient(k);
        // Crowded coordinates have steep slopes, which would otherwise set the pace for all.
        let mut sizes: Vec<f32> = gradient.iter().map(|slope| slope.abs()).collect();
        let middle = sizes.len() * 3 / 4;
        let usual = *sizes.select_nth_unstable_by(middle, f32::total_cmp).1;
        self.power = self.power.max(usual) * 0.9 + usual * 0.1;
        let mut parameters = self.parameters.as_slice().to_vec();
        for ((parameter, momentum), slope) in parameters.iter_mut().zip(&mut self.momentum).zip(gradient) {
            let slope = (slope / self.power).clamp(-2.0, 2.0);
            *momentum = 0.8 * *momentum + if slope.is_nan() { 0.0 } else { 0.2 * slope };
            *parameter -= RATE * bandwidth * *momentum;
        }
        self.parameters = Points::from_averages(self.parameters.dims(), parameters);
    }
}

/// How a point's squared reconstruction error changes with its squared distance from each neighbour's coordinates.
fn slopes(points: &Points, point: usize, around: &[usize], squared: &[f32]) -> Vec<f32> {
    let (values, total) = kernel_values(squared);
    let Some(&reach) = squared.last().filter(|_| total > 1e-6) else { return Vec::new() };
    let mut estimate = vec![0.0; points.dims()];
    blend(points, around, &values.iter().map(|value| value / total).collect::<Vec<_>>(), &mut estimate);
    let miss: Vec<f32> = estimate.iter().zip(points.row(point)).map(|(estimate, value)| estimate - value).collect();
    let own = dot(&miss, &estimate);
    let mut slopes = values;
    crate::wide::wide(
        #[inline(always)]
        |_| {
            for (slope, &other) in slopes.iter_mut().zip(around) {
                let by_value = 2.0 * (dot(&miss, points.row(other)) - own) / total;
                *slope = -by_value * SHARPNESS * (*slope + (-SHARPNESS).exp()) / reach;
            }
        },
    );
    // The farthest neighbour also sets the bandwidth.
    let by_reach: f32 = slopes.iter().zip(squared).map(|(slope, squared)| slope * squared / reach).sum();
    slopes[around.len() - 1] -= by_reach;
    slopes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let points = Points::new(3, (0..120).map(|at| ((at * at) as f32).sin()).collect()).unwrap();
        let blocks: Vec<usize> = (0..40).map(|at| at / 2).collect();
        let error = |parameters: Vec<f32>| {
            let trial = Optimiser::new(&points, &blocks, Points::new(2, parameters).unwrap(), 7);
            let around = Search::outside(7, &blocks, &blocks)
                .run(&trial.coordinates(), &trial.without_own.apply(&trial.parameters));
            squared_distance(kernel_means(&points, &around).as_slice(), points.as_slice())
        };
        let start = points.leading(2);
        let (gradient, _) = Optimiser::new(&points, &blocks, start.clone(), 7).gradient(7);
        let moved = |by: f32| start.as_slice().iter().zip(&gradient).map(|(z, slope)| z + by * slope).collect();
        let (measured, expected) = ((error(moved(2e-4)) - error(moved(-2e-4))) / 4e-4, dot(&gradient, &gradient));
        assert!((measured / expected - 1.0).abs() < 0.05, "{measured} for {expected}");
    }
}
