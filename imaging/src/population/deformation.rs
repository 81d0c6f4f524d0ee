//! Regularised non-rigid registration, and the size of a deformation.
//!
//! The displacement `u` minimises `∫ (moving(r + u) - fixed(r))² + λ ‖u‖²_Q`, where `‖u‖²_Q = |∇u|² + |u|² / L²`. It is
//! zero on the image's border. Lengths are in voxels, which are cubes.

use std::array::from_fn;

use crate::{Grid, Image};

/// λ, for images whose bright tissue is 1. Raising it gives smoother displacements and a looser match.
const STIFFNESS: f32 = 0.02;
/// L: a shift of this many voxels costs as much as a strain of 1.
const REACH: f32 = 10.0;
const LEVELS: usize = 3;
/// On each level, how often the match is linearised, and the Jacobi sweeps for each time.
const WARPS: usize = 3;
const SWEEPS: usize = 8;

/// An image from fine to coarse.
pub(super) struct Pyramid(Vec<Image>);

impl Pyramid {
    pub fn of(image: &Image) -> Self {
        let dims = image.grid.dims();
        let mut levels = image.pyramid(LEVELS, 6);
        // A level that spares an axis no longer has cubic voxels.
        let is_halved =
            |level: usize| (0..dims).all(|axis| levels[level].grid.size[axis] < levels[level - 1].grid.size[axis]);
        let count = 1 + (1..levels.len()).take_while(|&level| is_halved(level)).count();
        levels.truncate(count);
        Self(levels)
    }

    pub fn finest(&self) -> &Image {
        &self.0[0]
    }
}

/// A displacement at every voxel, as an image for each axis.
pub(super) struct Field(pub Vec<Image>);

impl Field {
    /// What takes each voxel of `fixed` to its match in `moving`.
    pub fn between(fixed: &Pyramid, moving: &Pyramid) -> Self {
        let mut field: Option<Self> = None;
        for (level, (fixed, moving)) in fixed.0.iter().zip(&moving.0).enumerate().rev() {
            let mut own = field.map_or_else(|| Self::zero(&fixed.grid), |coarse| coarse.resized(fixed.grid.size));
            let pull = ((1 << level) as f32 / REACH).powi(2);
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || match fixed.grid.dims() {
                    2 => own.improve::<2>(fixed, moving, pull),
                    _ => own.improve::<3>(fixed, moving, pull),
                },
            );
            field = Some(own);
        }
        field.unwrap_or(Self(Vec::new()))
    }

    pub fn zero(grid: &Grid) -> Self {
        Self(vec![Image { grid: grid.clone(), values: vec![0.0; grid.count()] }; grid.dims()])
    }

    /// The same displacement on a grid of `size`, in its voxels.
    fn resized(&self, size: [usize; 3]) -> Self {
        let along = |(axis, part): (usize, &Image)| {
            let scale = size[axis] as f32 / part.grid.size[axis] as f32;
            part.map(|value| value * scale).resized(size)
        };
        Self(self.0.iter().enumerate().map(along).collect())
    }

    /// Adds a multiple of another field.
    pub fn add(&mut self, factor: f32, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = own.zip(other, |own, other| own + factor * other);
        }
    }

    /// The image's value at each displaced voxel.
    #[inline(always)]
    pub fn warp(&self, image: &Image) -> Image {
        let [width, height, _] = image.grid.size;
        let (mut values, still) = (vec![0.0; image.values.len()], vec![0.0; width]);
        for (row, out) in values.chunks_exact_mut(width).enumerate() {
            let [across, down, deep] =
                from_fn(|axis| self.0.get(axis).map_or(&still[..], |part| &part.values[row * width..]));
            let (y, z) = ((row % height) as f32, (row / height) as f32);
            for (x, (out, ((across, down), deep))) in
                (0_i32..).zip(out.iter_mut().zip(across.iter().zip(down).zip(deep)))
            {
                *out = image.sample([x as f32 + across, y + down, z + deep]);
            }
        }
        Image { grid: image.grid.clone(), values }
    }

    /// The mean of `‖u‖²_Q` over the voxels.
    pub fn energy(&self) -> f32 {
        let squares = self.terms(REACH).map(|terms| terms.iter().map(|term| term * term).sum::<f32>());
        squares.sum::<f32>() / self.0[0].values.len() as f32
    }

    /// Numbers whose squared differences from another field's are roughly in proportion to the energy between them.
    pub fn summary(&self) -> Vec<f32> {
        let half = self.resized(self.0[0].grid.size.map(|side| side.div_ceil(2)));
        let scale = (half.0[0].values.len() as f32).sqrt().recip();
        half.terms(REACH / 2.0).flatten().map(|term| term * scale).collect()
    }

    /// What is squared and summed in the energy. Differences that wrap around lie between borders, and vanish.
    fn terms(&self, reach: f32) -> impl Iterator<Item = Vec<f32>> {
        self.0.iter().flat_map(move |Image { grid, values }| {
            let slopes = strides(grid).into_iter().take(grid.dims());
            let slopes = slopes.map(|stride| values.iter().zip(&values[stride..]).map(|(a, b)| b - a).collect());
            slopes.chain([values.iter().map(|value| value / reach).collect()])
        })
    }

    /// Gauss-Newton steps on one level, where `pull` is `1 / L²` in its voxels. Every loop runs over one span of the
    /// flat arrays, so that it vectorises; the borders within it are held by a factor of zero.
    #[inline(always)]
    fn improve<const D: usize>(&mut self, fixed: &Image, moving: &Image, pull: f32) {
        let (grid, strides) = (&fixed.grid, strides(&fixed.grid));
        let (start, diagonal) = (strides[D - 1], 2.0 * D as f32 + pull);
        let len = grid.count() - 2 * start;
        let inside = Image::from_fn(grid.clone(), |at| {
            f32::from((0..D).all(|axis| at[axis] > 0 && at[axis] + 1 < grid.size[axis]))
        });
        self.0.iter_mut().for_each(|part| *part = part.zip(&inside, |value, inside| value * inside));
        let inside = &inside.values[start..][..len];
        let mut slopes: [Vec<f32>; D] = from_fn(|_| vec![0.0; len]);
        let mut means = slopes.clone();
        let [mut offsets, mut gains, mut misses] = from_fn(|_| vec![0.0; len]);
        for _ in 0..WARPS {
            // Near the present displacement, the mismatch at a voxel is `offset + slope · u`.
            let warped = self.warp(moving);
            let both = warped.zip(fixed, |a, b| a + b).values;
            each(&mut offsets, [&warped.values[start..], &fixed.values[start..]], |_, [warped, fixed]| warped - fixed);
            gains.fill(STIFFNESS * diagonal);
            for ((slopes, part), stride) in slopes.iter_mut().zip(&self.0).zip(strides) {
                each(slopes, [&both[start + stride..], &both[start - stride..], inside], |_, [a, b, inside]| {
                    0.25 * (a - b) * inside
                });
                each(&mut offsets, [slopes, &part.values[start..]], |offset, [slope, u]| offset - slope * u);
                each(&mut gains, [slopes], |sum, [slope]| sum + slope * slope);
            }
            each(&mut gains, [], |sum, []| sum.recip());
            for _ in 0..SWEEPS {
                misses.copy_from_slice(&offsets);
                for ((means, slopes), part) in means.iter_mut().zip(&slopes).zip(&self.0) {
                    let [x, y, z] = from_fn(|axis| strides[axis.min(D - 1)]);
                    let around =
                        [start - x, start + x, start - y, start + y, start - z, start + z].map(|at| &part.values[at..]);
                    let ([a, b, c, d, e, f], share) = (around, diagonal.recip());
                    each(means, [a, b, c, d, e, f, inside], |_, [a, b, c, d, e, f, inside]| {
                        (if D == 2 { a + b + c + d } else { a + b + c + d + e + f }) * share * inside
                    });
                    each(&mut misses, [slopes, means], |miss, [slope, mean]| miss + slope * mean);
                }
                for ((means, slopes), part) in means.iter().zip(&slopes).zip(&mut self.0) {
                    let out = &mut part.values[start..][..len];
                    each(out, [means, slopes, &misses, &gains], |_, [mean, slope, miss, gain]| {
                        mean - slope * miss * gain
                    });
                }
            }
        }
    }
}

fn strides(grid: &Grid) -> [usize; 3] {
    [1, grid.size[0], grid.size[0] * grid.size[1]]
}

/// Replaces each value by a function of it and of the values at its place in `inputs`.
#[inline(always)]
fn each<const N: usize>(values: &mut [f32], mut inputs: [&[f32]; N], change: impl Fn(f32, [f32; N]) -> f32) {
    let len = values.len();
    for input in &mut inputs {
        *input = &input[..len];
    }
    for at in 0..len {
        let mut here = [0.0; N];
        for input in 0..N {
            here[input] = inputs[input][at];
        }
        values[at] = change(values[at], here);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_bulge_is_recovered_in_slices_and_in_volumes() {
        for size in [[48, 44, 1], [40, 36, 32]] {
            let grid = Grid::new(size);
            let bulge = |at: [usize; 3], axis: usize| {
                let arch = |axis: usize| (std::f32::consts::PI * at[axis] as f32 / (size[axis] - 1) as f32).sin();
                [2.0, -1.5, 1.0][axis] * (0..grid.dims()).map(arch).product::<f32>()
            };
            let tissue = |place: [f32; 3]| 0.5 + place.iter().map(|along| 0.3 * (0.7 * along).sin()).sum::<f32>();
            let moving = Image::from_fn(grid.clone(), |at| tissue(at.map(|along| along as f32)));
            let shift = |at, axis| if axis < grid.dims() { bulge(at, axis) } else { 0.0 };
            let fixed = Image::from_fn(grid.clone(), |at| tissue(from_fn(|axis| at[axis] as f32 + shift(at, axis))));
            let truth =
                Field((0..grid.dims()).map(|axis| Image::from_fn(grid.clone(), |at| bulge(at, axis))).collect());
            let mut miss = Field::between(&Pyramid::of(&fixed), &Pyramid::of(&moving));
            miss.add(-1.0, &truth);
            let squares = |field: &Field| field.0.iter().flat_map(|part| &part.values).map(|u| u * u).sum::<f32>();
            assert!(squares(&miss) < 0.03 * squares(&truth), "{} of {}", squares(&miss), squares(&truth));

            // By integration, each arch has a mean square of 1/2, and its slope one of (π / side)² / 2.
            let (dims, sides) = (grid.dims(), size.map(|side| (side - 1) as f32));
            let stiffness =
                REACH.powi(-2) + sides[..dims].iter().map(|side| (std::f32::consts::PI / side).powi(2)).sum::<f32>();
            let integral = [4.0, 2.25, 1.0][..dims].iter().sum::<f32>()
                * sides[..dims].iter().map(|side| side / 2.0).product::<f32>();
            assert!((truth.energy() * grid.count() as f32 / (stiffness * integral) - 1.0).abs() < 0.01);
        }
    }
}
