//! The smallest solutions of `L y = λ D y` after the constant one, as many and as exact as are asked for.

use super::lobpcg::Lobpcg;
use super::multigrid::Level;
use super::panel::{self, Panel, WIDTH};
use super::{Eigenpairs, direct};
use crate::{Error, Graph, Result};

/// The relative residual of a finished pair. Its eigenvalue is right to about the square of this.
pub(crate) const TOLERANCE: f64 = 1e-3;
/// Good enough to start a finer level from.
const COARSE_TOLERANCE: f64 = 0.1;
const MOST_STEPS: usize = 400;
/// The iteration needs this many nodes for each vector.
const NODES_PER_VECTOR: usize = 6;
/// A factorisation may fill a whole matrix, so it is tried only up to this size.
const MOST_FACTORISED: usize = 10_000;

pub(crate) struct Spectrum<'a> {
    graph: &'a Graph,
    level: Option<Level>,
    /// Each item's row in the graph.
    rows: Vec<u32>,
    state: State,
}

enum State {
    Solved(Eigenpairs),
    Iterating(Box<Lobpcg>),
}

impl<'a> Spectrum<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut rows = vec![0; graph.len()];
        graph.order.iter().zip(0..).for_each(|(&item, row)| rows[item as usize] = row);
        let none = Eigenpairs { values: Vec::new(), vectors: Vec::new(), errors: Vec::new() };
        Self { graph, level: None, rows, state: State::Solved(none) }
    }

    /// Finds `count` pairs by factorisation.
    pub fn solve(&mut self, count: usize) -> Result<()> {
        self.state = State::Solved(direct::smallest_eigenpairs(self.graph, count.min(self.graph.len() - 1))?);
        Ok(())
    }

    /// Makes a first guess at `count` pairs or a few more, or at all that there are.
    pub fn start(&mut self, count: usize) -> Result<()> {
        let panels = count.div_ceil(WIDTH);
        if self.graph.len() < 2 * NODES_PER_VECTOR * WIDTH * panels {
            return self.solve(panels * WIDTH);
        }
        // Frees the earlier vectors before the new ones are made.
        self.state = State::Solved(Eigenpairs { values: Vec::new(), vectors: Vec::new(), errors: Vec::new() });
        let level = match &mut self.level {
            Some(level) => level,
            none => none.insert(Level::of(self.graph)?),
        };
        self.state = State::Iterating(Box::new(start(level, panels)?));
        Ok(())
    }

    /// Brings the first `count` pairs within `tolerance`.
    pub fn refine(&mut self, count: usize, tolerance: f64) -> Result<()> {
        let (State::Iterating(solver), Some(level)) = (&mut self.state, &mut self.level) else { return Ok(()) };
        // Where eigenvalues crowd, the same residual leaves the vectors less certain.
        let gap = 1.0 - solver.values[0] / solver.values[solver.values.len() - 1];
        match solver.refine(level, count, tolerance * gap.clamp(0.1, 1.0), MOST_STEPS) {
            Ok(true) => Ok(()),
            _ if self.graph.len() <= MOST_FACTORISED => self.solve(self.values().len()),
            Ok(false) => Err(Error::Eigenproblem(format!("the residual was too large after {MOST_STEPS} steps"))),
            Err(error) => Err(error),
        }
    }

    pub fn values(&self) -> &[f64] {
        match &self.state {
            State::Solved(pairs) => &pairs.values,
            State::Iterating(solver) => &solver.values,
        }
    }

    pub fn errors(&self) -> &[f64] {
        match &self.state {
            State::Solved(pairs) => &pairs.errors,
            State::Iterating(solver) => &solver.errors,
        }
    }

    /// The value of one solution at one item.
    #[inline]
    pub fn at(&self, item: usize, pair: usize) -> f64 {
        match &self.state {
            State::Solved(pairs) => pairs.vectors[pair][item],
            State::Iterating(solver) => {
                let row = self.rows[item] as usize;
                solver.vectors[pair / WIDTH][row].0[pair % WIDTH]
                    / self.level.as_ref().map_or(1.0, |level| level.roots[row])
            }
        }
    }
}

/// Solves each level roughly and starts the next finer one from it.
fn start(level: &mut Level, panels: usize) -> Result<Lobpcg> {
    let mut vectors: Vec<Panel> = match level.coarser(NODES_PER_VECTOR * WIDTH * panels) {
        Some(coarser) => {
            let mut solver = start(coarser, panels)?;
            solver.refine(coarser, panels * WIDTH - 1, COARSE_TOLERANCE, 8)?;
            solver.vectors.iter().map(|coarse| level.interpolate(coarse)).collect()
        }
        None => panel::random(level.roots.len(), panels),
    };
    vectors.iter_mut().for_each(|panel| level.deflate(panel));
    Lobpcg::new(level, vectors)
}
