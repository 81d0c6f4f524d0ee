//! One activity's manifold: the embedding, and the mappings, priors and dynamics tabulated at its nodes.

use kinefold_manifold::{Graph, Points, kernel, kmeans, laplacian_eigenmap, nearest};
use kinefold_models::{Channel, Method, Node, Outputs};

use crate::Result;
use crate::columns::Columns;
use crate::examples::Examples;
use crate::metric::Match;

const NEIGHBOURS: usize = 20;
const DIMENSIONS: usize = 12;
const MOST_NODES: usize = 64;
const FRAMES_PER_NODE: usize = 2;
/// A node's kernel, against the radius of the frames nearest to it.
const BANDWIDTH: f32 = 0.6;
/// How near to the start or end of a take a change of activity is likely.
const BOUNDARY_S: f64 = 0.3;
/// Of a node's sixteen ways on, how many go to its neighbours whatever the flow.
const SIDESTEPS: usize = 16 - Node::FLOWING_WAYS;
/// Fast enough to keep up with a jump, since a walk that wanders gains ground slowly.
const WALK_MOVES_PER_S: f32 = 60.0;

/// A learned manifold.
pub(crate) struct Manifold {
    pub nodes: Vec<Node>,
    pub dimensions: usize,
    /// How many pieces the neighbour graph fell into before they were joined.
    pub pieces: usize,
}

/// Learns an activity. `usual_outputs` stand in for what none of its takes gave.
pub(crate) fn learn_manifold(
    examples: &Examples,
    matches: &[Match],
    method: Method,
    channels: &[Channel],
    outputs: &Outputs,
    usual_outputs: &[f32],
) -> Result<Manifold> {
    let frames = 0..examples.len();
    let own = Columns::of(usual_outputs.len(), frames.clone().map(|frame| examples.outputs(frame)));
    let has_poses = frames.clone().any(|frame| examples.outputs(frame).iter().any(|value| value.is_finite()));
    let poses = |frame: usize| {
        let given = examples.outputs(frame).iter().enumerate();
        given.map(
            |(column, &value)| {
                if value.is_finite() { value } else { own.mean(column).unwrap_or(usual_outputs[column]) }
            },
        )
    };

    let posture =
        |frame| poses(frame).enumerate().filter(|&(column, _)| outputs.is_posture(column)).map(|(_, value)| value);
    let per_noise: Vec<f32> = channels
        .iter()
        .flat_map(|channel| vec![f32::from(channel.cue.guides_filter()) / channel.noise.sqrt(); channel.cue.width()])
        .collect();
    // The readings carry velocity and history, which keep the way down apart from the way up.
    let described = |frame: usize| -> Vec<f32> {
        match method {
            Method::Paper if has_poses => posture(frame).collect(),
            _ => examples
                .readings
                .row(frame)
                .iter()
                .zip(&per_noise)
                .map(|(value, weight)| value * weight)
                .chain(posture(frame))
                .collect(),
        }
    };
    let points = rows_to_points(frames.clone().map(described))?;
    let (graph, dimensions) = match method {
        Method::Paper => (Graph::nearest(&points, NEIGHBOURS, &[])?, 2),
        Method::Full => {
            // Edges to other takes lay them side by side, so that a node stands for a phase and not for one take.
            let in_time = examples.steps().map(|frame| (frame, frame + 1));
            let edges: Vec<_> = in_time.chain(matches.iter().map(|found| (found.frame, found.like))).collect();
            (Graph::nearest(&points, NEIGHBOURS, &edges)?, DIMENSIONS)
        }
    };
    let coordinates = laplacian_eigenmap(&graph, dimensions)?.coordinates;
    let clusters = kmeans(&coordinates, examples.len().div_ceil(FRAMES_PER_NODE).min(MOST_NODES), 0);
    let sites = &clusters.centres;

    let mapped = rows_to_points(frames.clone().map(|frame| {
        let moment = examples.moments[frame];
        let priors = [(-moment.margin_s / BOUNDARY_S).exp() as f32, f32::from(moment.is_held)];
        priors.into_iter().chain(examples.readings.row(frame).iter().copied()).chain(poses(frame)).collect()
    }))?;
    let around = nearest(&coordinates, sites, examples.len().div_ceil(sites.len()));
    let radii: Vec<f32> =
        (0..sites.len()).map(|site| around.squared_distances(site).last().map_or(0.0, |far| far.sqrt())).collect();
    let densities = kernel::density(&coordinates, sites, radii.iter().sum::<f32>() / radii.len() as f32 + 1e-6);
    let total_density: f32 = densities.iter().sum();
    let dynamics = learn_dynamics(examples, &clusters.labels, sites, method);

    let view = clearest_view(sites);
    let node = |(site, (moves_per_s, next)): (usize, (f32, [u16; 16]))| {
        // An eigenmap crowds some stretches and spreads others, so each node has its own bandwidth.
        let values = kernel::regress(&coordinates, &mapped, &sites.select([site]), BANDWIDTH * radii[site] + 1e-6);
        let (priors, rest) = values.row(0).split_at(2);
        let (readings, outputs) = rest.split_at(examples.readings.dims());
        Node {
            position: view.map(|axis| sites.row(site)[axis]),
            readings: readings.to_vec(),
            outputs: outputs.to_vec(),
            prior: densities[site] / total_density,
            switching: priors[0].clamp(0.0, 1.0),
            hold: priors[1].clamp(0.0, 1.0),
            moves_per_s,
            next,
        }
    };
    Ok(Manifold { nodes: dynamics.into_iter().enumerate().map(node).collect(), dimensions, pieces: graph.pieces() })
}

/// The two coordinates in which the nodes crowd least. The first two often go to a take's lead-in and lead-out.
fn clearest_view(sites: &Points) -> [usize; 2] {
    const LOWEST: usize = 6;
    /// Later coordinates wiggle more, so they must be this much better each.
    const WIGGLE: f32 = 0.08;
    let extent = |axis: usize| sites.rows().map(|row| row[axis].abs()).fold(1e-6, f32::max);
    let openness = |view: &[usize; 2]| {
        let extents = view.map(extent);
        let apart =
            |a: &[f32], b: &[f32]| (0..2).map(|at| ((a[view[at]] - b[view[at]]) / extents[at]).powi(2)).sum::<f32>();
        let sum = sites.rows().flat_map(|a| sites.rows().map(move |b| (apart(a, b) + 1e-3).ln())).sum::<f32>();
        sum / sites.len().pow(2) as f32 - WIGGLE * (view[0] + view[1]) as f32
    };
    let views = (1..sites.dims().min(LOWEST)).flat_map(|second| (0..second).map(move |first| [first, second]));
    views.map(|view| (openness(&view), view)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or([0, 1], |(_, view)| view)
}

/// How fast particles leave each node, and for where: a random walk, or mostly the way that training went.
fn learn_dynamics(examples: &Examples, labels: &[usize], sites: &Points, method: Method) -> Vec<(f32, [u16; 16])> {
    let mut stays_s = vec![0.0; sites.len()];
    let mut exits = vec![Vec::new(); sites.len()];
    for frame in examples.steps() {
        stays_s[labels[frame]] += (examples.moments[frame + 1].time_s - examples.moments[frame].time_s) as f32;
        if labels[frame + 1] != labels[frame] {
            exits[labels[frame]].push(labels[frame + 1]);
        }
    }
    let beside = nearest(sites, sites, (if method == Method::Paper { 8 } else { SIDESTEPS + 1 }).min(sites.len()));
    let dynamics = |(site, exits): (usize, &mut Vec<usize>)| {
        exits.sort_unstable();
        let neighbours = beside.indices(site);
        let flows = if method == Method::Paper || exits.is_empty() { 0 } else { Node::FLOWING_WAYS };
        let next = |way: usize| {
            if way < flows {
                exits[way * exits.len() / flows]
            } else {
                neighbours[(way - flows + 1) % neighbours.len()]
            }
        };
        let flow_per_s = (exits.len().max(1) as f32 / stays_s[site].max(0.01)).min(200.0);
        (
            if method == Method::Paper { WALK_MOVES_PER_S } else { flow_per_s },
            std::array::from_fn(|way| next(way) as u16),
        )
    };
    exits.iter_mut().enumerate().map(dynamics).collect()
}

/// Points from rows of one length.
pub(crate) fn rows_to_points(rows: impl Iterator<Item = Vec<f32>>) -> Result<Points> {
    let rows: Vec<_> = rows.collect();
    Ok(Points::new(rows.first().map_or(1, Vec::len), rows.concat())?)
}
