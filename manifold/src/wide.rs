//! Run-time choice of vector instructions.

use pulp::{Arch, Simd, WithSimd};

/// Runs `work` with the widest instructions that the processor has, and tells it whether they fuse a multiplication
/// and an addition. Only what is inlined into `work`, and `work` itself, gains from them.
#[inline(always)]
pub(crate) fn wide<T>(work: impl FnOnce(bool) -> T) -> T {
    match Arch::new() {
        Arch::Scalar => work(false),
        arch => arch.dispatch(
            #[inline(always)]
            || work(true),
        ),
    }
}

/// Defines a function whose body runs through [`wide`], with the answer about fusing under the name in brackets.
macro_rules! vectorised {
    ($(#[$note:meta])* $visibility:vis fn $name:ident[$fused:pat]($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$note])*
        $visibility fn $name($($argument: $kind),*) $(-> $result)? {
            $crate::wide::wide(#[inline(always)] move |$fused| $body)
        }
    };
}
pub(crate) use vectorised;

/// The sum of the products of two rows, or of the squares of their differences.
#[inline(always)]
pub(crate) fn sum_of_products<S: Simd, const DIFFERENCES: bool>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let ((a_runs, a), (b_runs, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [simd.splat_f32s(0.0); 4];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for at in 0..4 {
            sums[at] = add_term::<S, DIFFERENCES>(simd, a[at], b[at], sums[at]);
        }
    }
    let mut sum = simd.add_f32s(simd.add_f32s(sums[0], sums[1]), simd.add_f32s(sums[2], sums[3]));
    for (&a, &b) in a.iter().zip(b) {
        sum = add_term::<S, DIFFERENCES>(simd, a, b, sum);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| if DIFFERENCES { (a - b) * (a - b) } else { a * b });
    simd.reduce_sum_f32s(sum) + rest.sum::<f32>()
}

#[inline(always)]
fn add_term<S: Simd, const DIFFERENCES: bool>(simd: S, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
    let (a, b) = if DIFFERENCES { (simd.sub_f32s(a, b), simd.sub_f32s(a, b)) } else { (a, b) };
    simd.mul_add_e_f32s(a, b, sum)
}

#[inline]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    struct Dot<'a>(&'a [f32], &'a [f32]);
    impl WithSimd for Dot<'_> {
        type Output = f32;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f32 {
            sum_of_products::<S, false>(simd, self.0, self.1)
        }
    }
    if a.len() < 16 { a.iter().zip(b).map(|(a, b)| a * b).sum() } else { Arch::new().dispatch(Dot(a, b)) }
}
