//! Linear scales with round ticks.

use maud::{Markup, html};

use crate::unit;

pub(crate) struct Axis {
    low: f64,
    high: f64,
    step: f64,
    /// Where `low` and `high` are drawn.
    span: (f64, f64),
}

impl Axis {
    /// Covers the finite `values`, widened to round ticks, and is drawn over `span`.
    pub fn covering(values: impl IntoIterator<Item = f64>, span: (f64, f64)) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) =
            finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let high = if high - low > 1e-9 * high.abs().max(1.0) { high } else { low + low.abs().max(1.0) };
        let rough = (high - low) / 6.0;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|times| times * decade >= rough).unwrap_or(10.0) * decade;
        Self { low: (low / step).floor() * step, high: (high / step).ceil() * step, step, span }
    }

    pub fn place(&self, value: f64) -> f64 {
        unit(self.span.0 + (value - self.low) / (self.high - self.low) * (self.span.1 - self.span.0))
    }

    /// Each tick's place and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> + '_ {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        (0..=((self.high - self.low) / self.step).round() as usize).map(move |tick| {
            let value = ((self.low / self.step).round() + tick as f64) * self.step + 0.0;
            (self.place(value), format!("{value:.decimals$}"))
        })
    }
}

/// The grid, ticks and title of one axis, below rows that end at `bottom`.
pub(crate) fn ruler(xs: &Axis, bottom: f64, across: &str) -> Markup {
    html! {
        @for (x, tick) in xs.ticks() {
            line.grid x1=(x) x2=(x) y2=(bottom) {}
            text.middle x=(x) y=(bottom + 14.0) { (tick) }
        }
        text.middle x=(unit(xs.span.0.midpoint(xs.span.1))) y=(bottom + 30.0) { (across) }
    }
}

/// The grid, ticks and titles of two axes, in the margins to the left of and below them.
pub(crate) fn frame(xs: &Axis, ys: &Axis, across: &str, upward: &str) -> Markup {
    let ((left, right), bottom) = (xs.span, ys.span.0);
    html! {
        @for (y, tick) in ys.ticks() {
            line.grid x1=(left) x2=(right) y1=(y) y2=(y) {}
            text.end x=(left - 6.0) y=(y + 4.0) { (tick) }
        }
        @for (x, tick) in xs.ticks() {
            text.middle x=(x) y=(bottom + 15.0) { (tick) }
        }
        text.middle x=((left + right) / 2.0) y=(bottom + 32.0) { (across) }
        text.middle transform={"translate(12 " (bottom / 2.0) ") rotate(-90)"} { (upward) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        let labels = |values: &[f64]| {
            Axis::covering(values.iter().copied(), (0.0, 1.0)).ticks().map(|tick| tick.1).collect::<Vec<_>>()
        };
        assert_eq!(labels(&[-3.0, 97.0, f64::NAN]), ["-20", "0", "20", "40", "60", "80", "100"]);
        assert_eq!(labels(&[0.0]), ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]);
    }
}
