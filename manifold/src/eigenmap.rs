//! Laplacian eigenmaps (Belkin and Niyogi, 2003).

use rayon::prelude::*;

use crate::embedding::check_dims;
use crate::repeats::{Direction, directions};
use crate::spectral::panel::WIDTH;
use crate::spectral::{Spectrum, TOLERANCE};
use crate::{Embedding, Error, Graph, Result};

/// Up to this size a factorisation is cheap, and more exact than is needed.
const FACTORISED_POINTS: usize = 1500;
/// Good enough to tell what an eigenvector follows.
const ROUGH_TOLERANCE: f64 = 0.15;
/// How many eigenvectors beyond those wanted are searched for a new direction.
const MOST_SKIPPED: usize = 28;
/// Items times vectors: that search ends early above the first, and more than the second is refused.
const MOST_SEARCHED_VALUES: usize = 1 << 24;
const MOST_VALUES: usize = 1 << 27;

/// Solves `L y = λ D y` for the `dims` smallest eigenvalues after the constant solution. Each column has unit
/// variance.
pub fn laplacian_eigenmap(graph: &Graph, dims: usize) -> Result<Embedding> {
    check_size(graph, dims)?;
    let count = dims.min(graph.len().saturating_sub(1));
    let mut spectrum = Spectrum::new(graph);
    if graph.len() > FACTORISED_POINTS {
        spectrum.start(count + 2)?;
        spectrum.refine(count, TOLERANCE)?;
    } else if count > 0 {
        spectrum.solve(count)?;
    }
    finish(graph, &spectrum, &(0..count).map(Direction::pure).collect::<Vec<_>>(), dims)
}

/// The same, but passes over eigenvectors that are functions of the earlier coordinates, such as the harmonics along
/// a long strip. If too few new directions turn up, the lowest of those fill the remaining columns.
pub fn eigenmap_without_repeats(graph: &Graph, dims: usize) -> Result<Embedding> {
    check_size(graph, dims)?;
    let len = graph.len();
    if len < 3 {
        return laplacian_eigenmap(graph, dims);
    }
    let mut spectrum = Spectrum::new(graph);
    let mut size = (dims + 2).next_multiple_of(WIDTH);
    let most = (dims + MOST_SKIPPED).next_multiple_of(WIDTH).min(MOST_SEARCHED_VALUES / len / WIDTH * WIDTH);
    let mut chosen = loop {
        spectrum.start(size)?;
        spectrum.refine(size - 2, ROUGH_TOLERANCE)?;
        let is_last = size >= most || size + 1 >= len;
        let chosen = directions(&spectrum, len, dims, is_last);
        if is_last || chosen.len() == dims {
            break chosen;
        }
        size = most.min(2 * size);
    };
    // Refining may change the choice, which may then need more vectors refined.
    let mut refined = 0;
    loop {
        let needed = chosen.iter().map(Direction::end).fold(dims.min(len - 1), usize::max);
        if needed <= refined {
            break;
        }
        if refined == 0 && needed + 2 <= size / 2 {
            // Nothing turned up among the many, and a few are quicker to refine.
            spectrum.start(needed + 2)?;
        }
        spectrum.refine(needed, TOLERANCE)?;
        (refined, chosen) = (needed, directions(&spectrum, len, dims, true));
    }
    let found = chosen.len();
    let spare: Vec<usize> = (0..refined).filter(|&pair| chosen.iter().all(|own| own.main() != pair)).collect();
    chosen.extend(spare.into_iter().take(dims - found).map(Direction::pure));
    let mut embedding = Embedding { directions: found, ..finish(graph, &spectrum, &chosen, dims)? };
    for (at, pair) in chosen[..found].windows(2).enumerate() {
        embedding.skipped[at + 1] = pair[1].main().saturating_sub(pair[0].main() + 1);
    }
    Ok(embedding)
}

fn check_size(graph: &Graph, dims: usize) -> Result<()> {
    check_dims(dims)?;
    let limit = MOST_VALUES / (dims + 2).next_multiple_of(WIDTH);
    if graph.len() > limit {
        let (what, alternative) =
            ("an eigenmap of this many dimensions", "ask for fewer, or fit a sample and map the rest");
        return Err(Error::TooLarge { what, size: graph.len(), limit, alternative });
    }
    Ok(())
}

fn finish(graph: &Graph, spectrum: &Spectrum<'_>, chosen: &[Direction], dims: usize) -> Result<Embedding> {
    let column = |direction: &Direction| {
        let mut y: Vec<f64> = (0..graph.len()).map(|item| direction.mix(|pair| spectrum.at(item, pair))).collect();
        let mean = y.iter().sum::<f64>() / y.len() as f64;
        let deviation = (y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / y.len() as f64).sqrt();
        y.iter_mut().for_each(|y| *y /= deviation);
        y
    };
    let columns: Vec<Vec<f64>> = chosen.par_iter().with_min_len(1 + 4096 / graph.len().max(1)).map(column).collect();
    let values: Vec<f64> = chosen.iter().map(|direction| direction.eigenvalue(spectrum.values())).collect();
    let used = chosen.iter().map(Direction::end).max().unwrap_or(0);
    Embedding::new(graph.len(), dims, &columns, &values, &spectrum.errors()[..used])
}
