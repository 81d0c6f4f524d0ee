//! Arithmetic on many values at once.
//!
//! These are plain loops over fixed arrays, which the compiler vectorises for whatever [`pulp::Arch`] finds at run
//! time. The order of operations is fixed, so every processor gives the same bits.

/// How many values go together: enough registers in flight to hide the latency of an addition.
pub(crate) const LANES: usize = 32;
pub(crate) type Lanes = [f32; LANES];

/// Rows of numbers, stored so that the same column of [`LANES`] rows lies together. Spare rows are zero.
pub(crate) struct Tiles {
    width: usize,
    lanes: Vec<Lanes>,
}

impl Tiles {
    pub fn new<Row: AsRef<[f32]>>(width: usize, rows: impl Iterator<Item = Row>) -> Self {
        let mut lanes = Vec::new();
        for (index, row) in rows.enumerate() {
            let start = index / LANES * width;
            lanes.resize(start + width, [0.0; LANES]);
            lanes[start..].iter_mut().zip(row.as_ref()).for_each(|(column, &value)| column[index % LANES] = value);
        }
        Self { width, lanes }
    }

    /// Each tile's columns.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, Lanes> {
        self.lanes.chunks_exact(self.width.max(1))
    }
}

/// Each row's squared distance from `query`.
#[inline(always)]
pub(crate) fn squared_distances(columns: &[Lanes], query: &[f32]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (column, &value) in columns.iter().zip(query) {
        for (sum, &entry) in sums.iter_mut().zip(column) {
            *sum += (entry - value) * (entry - value);
        }
    }
    sums
}

/// Adds `factor` times `values` to `sums`.
#[inline(always)]
pub(crate) fn add_scaled<T>(sums: &mut [T], values: &[T], factor: T)
where
    T: Copy + std::ops::Mul<Output = T> + std::ops::AddAssign,
{
    for (sum, &value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
}

/// The sum of the products of two equally long lists.
#[inline(always)]
pub(crate) fn dot(left: &[Lanes], right: &[Lanes]) -> f32 {
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    // Seeing the final additions, the compiler would shuffle lanes inside the loop above.
    let sums = std::hint::black_box(sums);
    let quarter = |lane: usize| (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]);
    std::array::from_fn::<_, 8, _>(quarter).iter().sum()
}

/// The natural logarithm of a positive, normal number. The standard one is a call, which stops vectorisation.
#[inline(always)]
pub(crate) fn ln(value: f32) -> f32 {
    let exponent = (value.to_bits() as i32).wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32).wrapping_sub(exponent << 23) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * std::f32::consts::LN_2 + ratio * (2.0 + square * (2.0 / 3.0 + square * 0.4))
}

/// `e` to a power of at most zero, never under 1e-26 so that products of weights stay normal numbers.
#[inline(always)]
pub(crate) fn exp(power: f32) -> f32 {
    /// Adding this rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let twos = power.max(-60.0) * std::f32::consts::LOG2_E;
    let rounded = twos + ROUNDER;
    let rest = (twos - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectorised_sums_match_plain_ones() {
        let rows: Vec<Vec<f32>> = (0..70).map(|row| (0..9).map(|at| ((row * 9 + at) as f32).sin()).collect()).collect();
        let tiles = Tiles::new(9, rows.iter());
        let query = &rows[5];
        let fast: Vec<Lanes> =
            pulp::Arch::new().dispatch(|| tiles.iter().map(|tile| squared_distances(tile, query)).collect());
        for (row, &fast) in rows.iter().zip(fast.as_flattened()) {
            let plain: f64 = row.iter().zip(query).map(|(&a, &b)| f64::from(a - b).powi(2)).sum();
            assert!((f64::from(fast) - plain).abs() < 1e-5);
        }
        let plain: f64 = fast.as_flattened().iter().map(|&value| f64::from(value).powi(2)).sum();
        assert!((f64::from(pulp::Arch::new().dispatch(|| dot(&fast, &fast))) / plain - 1.0).abs() < 1e-6);
    }

    #[test]
    fn logarithm_and_exponential_match_the_standard_ones() {
        for power in (0..6000).map(|step| step as f32 / 100.0) {
            assert!((exp(-power) / (-power).exp() - 1.0).abs() < 2e-5, "{power}");
            assert!((ln(power.exp()) - power).abs() < 2e-5, "{power}");
        }
    }
}
