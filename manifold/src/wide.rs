//! Run-time choice of vector instructions.

/// Runs `work` with the widest instructions that the processor has, and tells it whether they fuse a multiplication
/// and an addition. Only what is inlined into `work`, and `work` itself, gains from them.
#[inline(always)]
pub(crate) fn wide<T>(work: impl FnOnce(bool) -> T) -> T {
    match pulp::Arch::new() {
        pulp::Arch::Scalar => work(false),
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

/// `a * b + c`. Without the instruction, `mul_add` is a slow library call.
macro_rules! multiply_add {
    ($fused:expr, $a:expr, $b:expr, $c:expr) => {
        if $fused { $a.mul_add($b, $c) } else { $a * $b + $c }
    };
}
pub(crate) use multiply_add;
