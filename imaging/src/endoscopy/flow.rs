//! Dense optical flow (Lucas and Kanade, 1981), coarse to fine, and its divergence.

use crate::Image;
use crate::statistics::{mean, standardised};

const LEVELS: usize = 3;
const ROUNDS: usize = 3;
/// The Gaussian window within which the flow is taken to be even, in pixels.
const WINDOW: f64 = 2.0;
/// Holds the flow still where a picture of unit variance has less squared slope than this.
const STIFFNESS: f32 = 0.01;

/// A picture at each scale, finest first, with what every flow from it needs.
pub(super) struct Pyramid(Vec<Level>);

struct Level {
    image: Image,
    slopes: [Image; 2],
    /// The windowed products of the slopes: xx, xy and yy.
    tensor: [Image; 3],
}

impl Pyramid {
    pub fn new(picture: &Image) -> Self {
        // The lamp moves with the camera, so broad shading does not move with the tissue.
        let texture = picture.without_shading(6.0).smoothed(0.7);
        let level = |image: Image| {
            let slopes = [0, 1].map(|axis| image.gradient(axis));
            let tensor =
                [(0, 0), (0, 1), (1, 1)].map(|(a, b)| slopes[a].zip(&slopes[b], |a, b| a * b).smoothed(WINDOW));
            Level { image, slopes, tensor }
        };
        Self(
            Image { values: standardised(&texture.values), ..texture }
                .pyramid(LEVELS, 8)
                .into_iter()
                .map(level)
                .collect(),
        )
    }

    /// How far each pixel moves across and down on the way to `other`.
    fn flow_to(&self, other: &Self) -> [Image; 2] {
        let mut flow = [(); 2].map(|()| self.0[self.0.len() - 1].image.map(|_| 0.0));
        for (from, to) in self.0.iter().zip(&other.0).rev() {
            let grid = &from.image.grid;
            flow = flow.map(|coarse| {
                let scale = grid.size[0] as f32 / coarse.grid.size[0] as f32;
                let place = |at: usize| (at as f32 + 0.5) / scale - 0.5;
                Image::from_fn(grid.clone(), |[x, y, _]| scale * coarse.sample([place(x), place(y), 0.0]))
            });
            for _ in 0..ROUNDS {
                let misses = Image::from_fn(grid.clone(), |at| {
                    let index = [at[0] as f32 + flow[0].at(at), at[1] as f32 + flow[1].at(at), 0.0];
                    if to.image.covers(index) { from.image.at(at) - to.image.sample(index) } else { 0.0 }
                });
                let pulls =
                    from.slopes.each_ref().map(|slope| slope.zip(&misses, |slope, miss| slope * miss).smoothed(WINDOW));
                for at in 0..grid.count() {
                    let ([xx, xy, yy], [x, y]) = (
                        from.tensor.each_ref().map(|part| part.values[at]),
                        pulls.each_ref().map(|pull| pull.values[at]),
                    );
                    let (xx, yy) = (xx + STIFFNESS, yy + STIFFNESS);
                    let determinant = xx * yy - xy * xy;
                    flow[0].values[at] += ((yy * x - xy * y) / determinant).clamp(-1.0, 1.0);
                    flow[1].values[at] += ((xx * y - xy * x) / determinant).clamp(-1.0, 1.0);
                }
            }
        }
        flow
    }

    /// The mean size of the divergence of the flow to `other`. Its mean is taken out first: that is the endoscope
    /// advancing, which is as smooth as a pan.
    pub fn divergence_to(&self, other: &Self) -> f32 {
        let [across, down] = self.flow_to(other);
        let divergence = across.gradient(0).zip(&down.gradient(1), |a, b| a + b);
        let zoom = mean(&divergence.values);
        mean(&divergence.map(|value| (value - zoom).abs()).values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grid;
    use crate::statistics::median;

    #[test]
    fn a_pan_is_followed_and_has_little_divergence() {
        let texture = |right: f32, down: f32, grain: f32| {
            Pyramid::new(&Image::from_fn(Grid::new([48, 48, 1]), |[x, y, _]| {
                let wave = |turn: f32| {
                    (((x as f32 - right) * turn.cos() + (y as f32 - down) * turn.sin()) * grain / turn + turn).sin()
                };
                (2..12).map(|turn| wave(turn as f32)).sum()
            }))
        };
        let (still, panned) = (texture(0.0, 0.0, 1.5), texture(3.0, -1.5, 1.5));
        let [across, down] = still.flow_to(&panned).map(|flow| median(&flow.values));
        assert!((across - 3.0).abs() < 0.2 && (down + 1.5).abs() < 0.2, "{across} {down}");
        assert!(still.divergence_to(&panned) < 0.3 * still.divergence_to(&texture(20.0, 9.0, 2.3)));
    }
}
