//! `kinefold embed`: low-dimensional coordinates for the rows of a table or an array.

mod report;
mod saved;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kinefold_manifold::{Fitted, Items, Method, Neighbourhood, Options, Points, Weights, embed};
use kinefold_recordings::{AtomicFile, Matrix, MatrixOptions, Origin, RowWriter, read_matrix};
use rayon::prelude::*;

use self::saved::Saved;
use crate::files::refuse_overwriting;

/// The options that shape a fit.
const FITTING: [&str; 12] = [
    "method",
    "dims",
    "neighbours",
    "radius",
    "window",
    "bandwidth",
    "connectivity",
    "keep_repeats",
    "landmarks",
    "block",
    "steps",
    "distances",
];

/// Find low-dimensional coordinates for the rows of a table or a NumPy array
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold embed faces.npy --output faces.csv --dims 2 --plot faces.html")]
pub struct Arguments {
    /// A CSV table or a .npy array, with a row for each item
    input: PathBuf,
    /// The table to write: a row for each item, with columns y1, y2, ...
    #[arg(long, value_name = "COORDINATES.csv")]
    output: PathBuf,
    /// How to embed
    #[arg(long, value_enum, default_value = "laplacian", ignore_case = true)]
    method: MethodName,
    /// How many coordinates [default: chosen from the data]
    #[arg(long, value_name = "D")]
    dims: Option<usize>,
    /// Join each item to this many nearest [default: chosen from the data]
    #[arg(long, value_name = "K", alias = "neighbors")]
    neighbours: Option<usize>,
    /// Join all items that are no farther apart than this, instead
    #[arg(long, value_name = "R", conflicts_with = "neighbours")]
    radius: Option<f32>,
    /// Look for neighbours only this many rows before and after
    #[arg(long, value_name = "ROWS", requires = "neighbours")]
    window: Option<usize>,
    /// laplacian: one width for the Gaussian weights [default: each item's own]
    #[arg(long, value_name = "SIGMA")]
    bandwidth: Option<f32>,
    /// laplacian: weigh edges 1 or 1/2, as scikit-learn does
    #[arg(long, conflicts_with = "bandwidth")]
    connectivity: bool,
    /// laplacian: keep eigenvectors that repeat an earlier direction
    #[arg(long)]
    keep_repeats: bool,
    /// isomap, cem: follow paths from this many items [default: all of up to 1,000, else 50 to 300]
    #[arg(long, value_name = "COUNT")]
    landmarks: Option<usize>,
    /// cem: hold rows out in runs this long, if successive rows are alike [default: 1]
    #[arg(long, value_name = "ROWS")]
    block: Option<usize>,
    /// cem: the most steps of optimisation [default: 300]
    #[arg(long, value_name = "COUNT")]
    steps: Option<usize>,
    /// The input is a square matrix of distances between the items
    #[arg(long, conflicts_with_all = ["save", "reconstruction"])]
    distances: bool,
    /// Columns of the table to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    skip: Vec<String>,
    /// Write a page with a scatter plot
    #[arg(long, value_name = "PLOT.html")]
    plot: Option<PathBuf>,
    /// Colour the plot by this column, which is left out of the embedding [default: by row]
    #[arg(long, value_name = "COLUMN", requires = "plot", alias = "color")]
    colour: Option<String>,
    /// Write each item's projection on the manifold, in the input's columns
    #[arg(long, value_name = "POINTS.csv")]
    reconstruction: Option<PathBuf>,
    /// Save the fitted embedding, which holds the input's points unless the method is pca
    #[arg(long, value_name = "FIT.kfe")]
    save: Option<PathBuf>,
    /// Place the items in a saved embedding instead of fitting one
    #[arg(long, value_name = "FIT.kfe", conflicts_with_all = FITTING, conflicts_with = "save")]
    load: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodName {
    /// Laplacian eigenmap: keeps neighbours together
    Laplacian,
    /// Keeps distances along the manifold
    Isomap,
    /// Principal components
    Pca,
    /// Classical scaling: keeps straight distances
    Mds,
    /// Conditional expectation manifold: optimised to reconstruct the items
    Cem,
}

impl Arguments {
    fn options(&self) -> Result<Options> {
        let method = match self.method {
            MethodName::Laplacian => Method::Laplacian,
            MethodName::Isomap => Method::Isomap,
            MethodName::Pca => Method::Pca,
            MethodName::Mds => Method::Scaling,
            MethodName::Cem => Method::Cem,
        };
        let weighs = self.bandwidth.is_some() || self.connectivity || self.keep_repeats;
        let misplaced = [
            (
                weighs && method != Method::Laplacian,
                "--bandwidth, --connectivity and --keep-repeats need --method laplacian",
            ),
            (
                self.landmarks.is_some() && !matches!(method, Method::Isomap | Method::Cem),
                "--landmarks needs --method isomap or cem",
            ),
            (self.block.or(self.steps).is_some() && method != Method::Cem, "--block and --steps need --method cem"),
            (
                self.distances && method == Method::Cem,
                "--method cem needs points; with --distances use --method isomap",
            ),
        ];
        if let Some((_, problem)) = misplaced.iter().find(|(is_misplaced, _)| *is_misplaced) {
            bail!("{problem}");
        }
        let nearest = |k| self.window.map_or(Neighbourhood::Nearest(k), |window| Neighbourhood::Window { k, window });
        let usual = if self.connectivity { Weights::Connectivity } else { Weights::Local };
        Ok(Options {
            method,
            dims: self.dims,
            neighbourhood: self.radius.map(Neighbourhood::Within).or(self.neighbours.map(nearest)),
            weights: self.bandwidth.map_or(usual, Weights::Gaussian),
            keep_repeats: self.keep_repeats,
            landmarks: self.landmarks,
            block: self.block,
            steps: self.steps,
        })
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    // On a worker, the many short parallel steps need not wake the pool from outside.
    rayon::scope(|_| run_on_worker(&arguments))
}

fn run_on_worker(arguments: &Arguments) -> Result<()> {
    let (options, input) = (arguments.options()?, &arguments.input);
    let mut outputs = Outputs::create(arguments)?;
    let loaded = arguments.load.as_deref().map(Saved::read).transpose()?;
    let usual = if arguments.distances { Origin::Zero } else { Origin::Typical };
    let origin = loaded.as_ref().map_or(usual, |saved| Origin::Given(&saved.origin));
    let Matrix { columns, values, origin, names, left_out, labels } =
        read_matrix(input, MatrixOptions { origin, skip: &arguments.skip, labels: arguments.colour.as_deref() })?;
    let points = Points::new(columns, values)?;
    let mut notes = report::input(&points, &left_out);
    let failed = || format!("cannot embed {}", input.display());

    let (coordinates, saved) = if let Some(saved) = loaded {
        saved.check_names(&names).with_context(failed)?;
        notes.push("Placed in the saved embedding.".into());
        (saved.fitted.map(&points).with_context(failed)?, Some(saved))
    } else if arguments.distances {
        let (embedding, summary) = embed(Items::Matrix(&points), &options).with_context(failed)?;
        notes.extend(report::fit(&embedding, &summary, &options));
        (embedding.coordinates, None)
    } else {
        let fitted = Fitted::new(points, &options).with_context(failed)?;
        notes.extend(report::fit(fitted.embedding(), fitted.summary(), &options));
        (fitted.embedding().coordinates.clone(), Some(Saved { origin, names, fitted }))
    };

    let numbered = |letter: char, count: usize| (1..=count).map(|at| format!("{letter}{at}")).collect::<Vec<_>>();
    outputs.write_table(&arguments.output, &numbered('y', coordinates.dims()), &coordinates, &[])?;
    if let Some(path) = &arguments.plot {
        outputs.write(path, report::page(input, &notes, &coordinates, &labels).as_bytes())?;
    }
    if let (Some(path), Some(saved)) = (&arguments.reconstruction, &saved) {
        let names = if saved.names.is_empty() { &numbered('x', columns) } else { &saved.names };
        outputs.write_table(path, names, &saved.fitted.reconstruct(&coordinates)?, &saved.origin)?;
    }
    if let (Some(path), Some(saved)) = (&arguments.save, &saved) {
        outputs.write(path, &saved.to_bytes()?)?;
    }
    outputs.0.into_iter().try_for_each(|(_, file)| file.commit())?;
    // Not on standard output, which may be the table.
    eprintln!("{}\nWrote {}", notes.join("\n"), arguments.output.display());
    Ok(())
}

/// Drafts of all the outputs, so that a bad path is found before the work and no file changes unless all are ready.
struct Outputs<'a>(Vec<(&'a Path, AtomicFile)>);

impl<'a> Outputs<'a> {
    fn create(arguments: &'a Arguments) -> Result<Self> {
        let mut drafts: Vec<(&Path, AtomicFile)> = Vec::new();
        let others = [&arguments.plot, &arguments.reconstruction, &arguments.save];
        for path in others.into_iter().flatten().chain([&arguments.output]) {
            refuse_overwriting(path, "an input", arguments.load.iter().chain([&arguments.input]))?;
            let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
            if drafts.iter().any(|(earlier, _)| place(earlier) == place(path)) {
                bail!("{} is named for two outputs; give each its own file", path.display());
            }
            drafts.push((path, AtomicFile::create(path)?));
        }
        let is_page = |path: &PathBuf| {
            path.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"))
        };
        if let Some(path) = arguments.plot.as_ref().filter(|path| !is_page(path)) {
            bail!("the plot is a web page, so {} is the wrong name for it; end it in .html", path.display());
        }
        Ok(Self(drafts))
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut drafts = self.0.iter_mut().filter(|(own, _)| *own == path);
        let written = drafts.try_for_each(|(_, file)| std::io::Write::write_all(file, bytes));
        written.with_context(|| format!("cannot write {}; check that its disk has room", path.display()))
    }

    /// Writes the points, plus `origin` if there is one.
    fn write_table(&mut self, path: &Path, names: &[String], points: &Points, origin: &[f64]) -> Result<()> {
        let mut header = RowWriter::default();
        header.header(names);
        self.write(path, header.as_bytes())?;
        // Fixed decimals are much quicker to write, and lose nothing unless a column is tiny.
        let is_tiny: Vec<bool> = (0..points.dims()).map(|at| points.rows().all(|row| row[at].abs() < 0.5)).collect();
        let rows = |values: &[f32]| {
            let mut rows = RowWriter::default();
            for row in values.chunks_exact(points.dims()) {
                for (at, &value) in row.iter().enumerate() {
                    let value = f64::from(value) + origin.get(at).unwrap_or(&0.0);
                    if is_tiny[at] {
                        rows.exact(value)
                    } else {
                        rows.fixed::<7>(value)
                    };
                }
                rows.end_row();
            }
            rows
        };
        let parts: Vec<RowWriter> = points.as_slice().par_chunks(4096 * points.dims()).map(rows).collect();
        parts.iter().try_for_each(|part| self.write(path, part.as_bytes()))
    }
}
