//! From items to an embedding, with whatever was left open chosen from the data.

use serde::{Deserialize, Serialize};

use crate::embedding::check_dims;
use crate::isomap::landmark_count;
use crate::points::spread;
use crate::quality::Judge;
use crate::{
    Descent, Embedding, Error, Graph, Items, Neighbourhood, Result, Weights, classical_scaling,
    eigenmap_without_repeats, isomap, laplacian_eigenmap,
};

/// The most dimensions that are chosen unasked.
pub(crate) const MOST_CHOSEN_DIMS: usize = 10;
/// More dimensions must lower the error by this factor, unless it is already this share of the items' spacing.
const DIMENSION_GAIN: f32 = 1.15;
const CLOSE_ENOUGH: f32 = 0.5;
const SPACING_SAMPLE: usize = 4096;
/// More than this would cost much memory and add little.
const MOST_USUAL_NEIGHBOURS: usize = 24;
/// Up to this many items, fewer and more neighbours are tried, and taken if they lower the error by this factor.
const MOST_TRIED_ITEMS: usize = 5000;
const NEIGHBOUR_GAIN: f32 = 1.3;

/// How items become coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Laplacian eigenmap: keeps neighbours together.
    #[default]
    Laplacian,
    /// Isomap: keeps distances along the manifold.
    Isomap,
    /// Principal components of points; of dissimilarities, classical scaling, which is the same thing.
    Pca,
    /// Classical scaling: keeps straight distances.
    Scaling,
    /// A conditional expectation manifold, optimised from Isomap. It needs points.
    Cem,
}

/// What to fit. The default is a Laplacian eigenmap with everything chosen from the data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// How many coordinates. By default, the fewest that reconstruct the items nearly as well as more do.
    pub dims: Option<usize>,
    /// The graph. By default, a number of nearest neighbours that grows with the items and their dimension.
    pub neighbourhood: Option<Neighbourhood>,
    /// An eigenmap's weights.
    pub weights: Weights,
    /// Whether an eigenmap keeps eigenvectors that repeat an earlier direction.
    pub keep_repeats: bool,
    /// Isomap's landmarks; see [`isomap`].
    pub landmarks: Option<usize>,
    /// The length of the runs of points that a conditional expectation manifold holds out; by default 1.
    pub block: Option<usize>,
    /// The most steps of its optimisation.
    pub steps: Option<usize>,
}

/// What was chosen and found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The method.
    pub method: Method,
    /// The graph, if the method has one.
    pub neighbourhood: Option<Neighbourhood>,
    /// The mean distance to an item's farthest neighbour, which is the bandwidth of local weights.
    pub bandwidth: f32,
    /// How many pieces the graph had before they were bridged.
    pub pieces: usize,
    /// How many points were copies of an earlier one, and share its coordinates.
    pub duplicates: usize,
    /// Isomap's landmarks, if they were fewer than the items.
    pub landmarks: Option<usize>,
    /// The mean distance from an item to its reconstruction from the others, over the mean distance to its nearest
    /// neighbour. Lower is better.
    pub quality: f32,
    /// How many items a reconstruction blends.
    pub reconstruction_neighbours: usize,
    /// The optimisation of a conditional expectation manifold.
    pub descent: Option<Descent>,
}

/// Embeds items with any dissimilarity that is known for every pair. For points, [`Fitted`](crate::Fitted) also
/// merges duplicates and maps new points.
pub fn embed(items: Items<'_>, options: &Options) -> Result<(Embedding, Summary)> {
    let len = items.len();
    options.dims.map_or(Ok(()), check_dims)?;
    items.check_all_pairs()?;
    if len < 2 {
        return Err(Error::TooFew(len));
    }
    if matches!(items, Items::Pairs(..)) || options.method == Method::Cem {
        let problem = "a conditional expectation manifold needs points, and a list of pairs needs a graph made first";
        return Err(Error::Setting(problem.into()));
    }
    let judge = Judge::new(items);
    let has_graph = matches!(options.method, Method::Laplacian | Method::Isomap);
    let is_open = options.dims.is_none() || (has_graph && options.neighbourhood.is_none());
    let intrinsic = if is_open { judge.intrinsic_dims()?.round() as usize } else { 0 };
    // A closed curve or surface needs a coordinate more than it has dimensions.
    let dims = options.dims.unwrap_or((intrinsic + 1).min(MOST_CHOSEN_DIMS).min(len - 1));
    let landmarks =
        (options.method == Method::Isomap).then(|| landmark_count(len, dims, options.landmarks)).transpose()?;

    let attempt = |neighbourhood: Neighbourhood| {
        let mut summary = Summary { method: options.method, pieces: 1, ..Summary::default() };
        let mut spacing = 0.0;
        let embedding = if has_graph {
            let graph = Graph::new(items, neighbourhood, options.weights)?;
            (summary.neighbourhood, summary.bandwidth, summary.pieces) =
                (Some(neighbourhood), graph.bandwidth(), graph.pieces());
            if matches!(neighbourhood, Neighbourhood::Nearest(_)) {
                spacing = graph.spacing(&spread(len, SPACING_SAMPLE));
            }
            summary.landmarks = landmarks.filter(|&count| count < len);
            match options.method {
                Method::Isomap => isomap(&graph, dims, landmarks)?,
                _ if options.keep_repeats => laplacian_eigenmap(&graph, dims)?,
                _ => eigenmap_without_repeats(&graph, dims)?,
            }
        } else {
            classical_scaling(items, dims)?
        };
        (summary.quality, summary.reconstruction_neighbours) = judge.error(&embedding.coordinates)?;
        Ok::<_, Error>((embedding, summary, spacing))
    };
    let usual =
        (2 * ((len as f32).ln() as usize + intrinsic)).min(len / 5).clamp(2, MOST_USUAL_NEIGHBOURS).min(len - 1);
    let first = options.neighbourhood.unwrap_or(Neighbourhood::Nearest(usual));
    let mut best = attempt(first)?;
    // A graph of nearest neighbours spares a second search.
    let spacing = if best.2 > 0.0 { best.2 } else { judge.spacing()? };
    if spacing == 0.0 {
        return Err(Error::Setting("nearly all the items are copies of others; remove the copies".into()));
    }
    if has_graph && options.neighbourhood.is_none() && len <= MOST_TRIED_ITEMS {
        // Too many neighbours cut across the manifold's folds, and too few leave holes in it.
        let mut bar = best.1.quality / NEIGHBOUR_GAIN;
        for k in [usual * 2 / 3, usual * 2 / 5, usual * 3 / 2].into_iter().filter(|k| (4..len / 2).contains(k)) {
            let other = attempt(Neighbourhood::Nearest(k))?;
            if other.1.quality < bar {
                (bar, best) = (other.1.quality / DIMENSION_GAIN, other);
            }
        }
    }
    let (mut embedding, mut summary, _) = best;
    if options.dims.is_none() {
        let errors = (1..=embedding.directions.max(1)).map(|dims| judge.error(&embedding.coordinates.leading(dims)));
        let errors = errors.collect::<Result<Vec<_>>>()?;
        let dims = enough_dims(&errors.iter().map(|error| error.0).collect::<Vec<_>>(), spacing);
        embedding.truncate(dims);
        (summary.quality, summary.reconstruction_neighbours) = errors[dims - 1];
    }
    summary.quality /= spacing;
    Ok((embedding, summary))
}

/// The fewest dimensions that are nearly as good as the best, given the error with 1, 2, ... of them.
pub(crate) fn enough_dims(errors: &[f32], spacing: f32) -> usize {
    let bar = (DIMENSION_GAIN * errors.iter().copied().fold(f32::INFINITY, f32::min)).max(CLOSE_ENOUGH * spacing);
    errors.iter().position(|&error| error <= bar).map_or(errors.len(), |at| at + 1)
}
