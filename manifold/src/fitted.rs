//! An embedding of points that also maps new ones, both ways, and can be stored.

use serde::{Deserialize, Serialize};

use crate::cem::kernel_regress;
use crate::choices::{MOST_CHOSEN_DIMS, enough_dims};
use crate::local::{blend_each, linear_weights};
use crate::quality::{Judge, mean_distance};
use crate::{
    Cem, Embedding, Error, Items, Method, Neighbourhood, Options, Pca, Points, Result, Summary, embed, nearest,
};

/// A new point is placed by a local linear fit to this many known ones, or to twice the dimensions if that is more.
const MAPPING_NEIGHBOURS: usize = 12;
const MAPPING_RIDGE: f64 = 0.01;
/// Outside this spread, squared distances lose their digits in single precision.
const SPREADS: std::ops::Range<f32> = 1e-10..1e12;

/// A fitted embedding. It is stored with serde, and checked when it is read back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Fitted {
    embedding: Embedding,
    summary: Summary,
    mapping: Mapping,
}

#[derive(Deserialize)]
struct Unchecked {
    embedding: Embedding,
    summary: Summary,
    mapping: Mapping,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Mapping {
    Linear(Pca),
    /// The distinct points and their coordinates.
    Local(Points, Points),
    Kernel(Cem),
}

impl TryFrom<Unchecked> for Fitted {
    type Error = &'static str;

    fn try_from(Unchecked { embedding, summary, mapping }: Unchecked) -> std::result::Result<Self, Self::Error> {
        let is_consistent = match &mapping {
            Mapping::Linear(pca) => pca.mean.len() == pca.axes.dims(),
            Mapping::Local(points, coordinates) => points.len() == coordinates.len() && !points.is_empty(),
            Mapping::Kernel(cem) => cem.is_consistent(),
        };
        is_consistent.then_some(Self { embedding, summary, mapping }).ok_or("the parts of the embedding do not match")
    }
}

impl Fitted {
    /// Embeds the points. Copies of a point count once in a graph, where they would crowd out its true neighbours,
    /// and get its coordinates.
    pub fn new(points: Points, options: &Options) -> Result<Self> {
        let (firsts, places) = points.distinct();
        if firsts.len() < 2 {
            return Err(Error::TooFew(firsts.len()));
        }
        check_spread(&points)?;
        let duplicates = points.len() - firsts.len();
        if options.method == Method::Pca {
            let distinct = (duplicates > 0).then(|| points.select(firsts));
            return Self::linear(&points, distinct.as_ref().unwrap_or(&points), options.dims);
        }
        // In a time window a point's place matters too, and classical scaling weighs every copy.
        let keeps_copies =
            matches!(options.neighbourhood, Some(Neighbourhood::Window { .. })) || options.method == Method::Scaling;
        let merges = duplicates > 0 && !keeps_copies;
        let points = if merges { points.select(firsts) } else { points };
        let method = if options.method == Method::Cem { Method::Isomap } else { options.method };
        let (mut embedding, mut summary) = embed(Items::Points(&points), &Options { method, ..*options })?;
        let mapping = if options.method == Method::Cem {
            let cem = Cem::fit(&points, &embedding.coordinates, options.block.unwrap_or(1), options.steps)?;
            embedding.coordinates = cem.map(&points)?;
            let judge = Judge::new(Items::Points(&points));
            summary.quality = judge.error(&embedding.coordinates)?.0 / judge.spacing()?;
            summary.reconstruction_neighbours = cem.descent().neighbours;
            (summary.method, summary.descent) = (Method::Cem, Some(cem.descent()));
            Mapping::Kernel(cem)
        } else {
            Mapping::Local(points, embedding.coordinates.clone())
        };
        if merges {
            (embedding.coordinates, summary.duplicates) = (embedding.coordinates.select(places), duplicates);
        }
        Ok(Self { embedding, summary, mapping })
    }

    fn linear(points: &Points, distinct: &Points, dims: Option<usize>) -> Result<Self> {
        let (pca, mut embedding) = Pca::fit(points, dims.unwrap_or(MOST_CHOSEN_DIMS.min(points.dims())))?;
        let judge = Judge::new(Items::Points(distinct));
        let (sample, spacing) = (distinct.select(judge.sample.iter().copied()), judge.spacing()?);
        let error = |dims: usize| {
            let pca = pca.leading(dims);
            Ok(mean_distance(&sample, &pca.reconstruct(&pca.map(&sample)?)?))
        };
        let dims = match dims {
            Some(dims) => dims,
            None => enough_dims(&(1..=embedding.directions.max(1)).map(error).collect::<Result<Vec<_>>>()?, spacing),
        };
        embedding.truncate(dims);
        let summary = Summary { method: Method::Pca, pieces: 1, quality: error(dims)? / spacing, ..Summary::default() };
        Ok(Self { embedding, summary, mapping: Mapping::Linear(pca.leading(dims)) })
    }

    /// The coordinates of the fitted points, with their eigenvalues.
    pub fn embedding(&self) -> &Embedding {
        &self.embedding
    }

    /// What was chosen and found.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The coordinates of any points. A fitted point gets its own.
    pub fn map(&self, points: &Points) -> Result<Points> {
        match &self.mapping {
            Mapping::Linear(pca) => pca.map(points),
            Mapping::Kernel(cem) => cem.map(points),
            Mapping::Local(known, coordinates) => interpolate(known, coordinates, points),
        }
    }

    /// The points of the manifold at these coordinates.
    pub fn reconstruct(&self, coordinates: &Points) -> Result<Points> {
        match &self.mapping {
            Mapping::Linear(pca) => pca.reconstruct(coordinates),
            Mapping::Kernel(cem) => cem.reconstruct(coordinates),
            Mapping::Local(points, known) => {
                Error::check_width(coordinates, known.dims())?;
                Ok(kernel_regress(known, points, coordinates, self.summary.reconstruction_neighbours))
            }
        }
    }
}

/// Out-of-sample mapping for any embedding: each query gets the blend of `coordinates` that rebuilds it from its
/// nearest `known` points.
pub fn interpolate(known: &Points, coordinates: &Points, queries: &Points) -> Result<Points> {
    Error::check_width(queries, known.dims())?;
    if known.len() != coordinates.len() || known.is_empty() {
        return Err(Error::Setting("mapping needs known points, and coordinates for each".into()));
    }
    let found = nearest(known, queries, MAPPING_NEIGHBOURS.max(2 * coordinates.dims()));
    Ok(blend_each(coordinates, queries.len(), |query| match found.indices(query) {
        around if found.squared_distances(query)[0] == 0.0 => (around, vec![1.0]),
        around => (around, linear_weights(known, around, queries.row(query), MAPPING_RIDGE)),
    }))
}

fn check_spread(points: &Points) -> Result<()> {
    let mut widths = vec![0.0_f32; points.dims()];
    for row in points.rows() {
        for ((width, value), first) in widths.iter_mut().zip(row).zip(points.row(0)) {
            *width = width.max((value - first).abs());
        }
    }
    match widths.into_iter().fold(0.0, f32::max) {
        spread if SPREADS.contains(&spread) => Ok(()),
        spread => Err(Error::Setting(format!(
            "the values span {spread:e}; change their unit to bring that between 1e-10 and 1e12"
        ))),
    }
}
