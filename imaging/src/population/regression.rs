//! Least squares with an intercept, the choice of terms by BIC, and cross-validation of both together.

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use special::Beta;

const FOLDS: usize = 10;
/// How many ways the subjects are dealt into folds, so that no one deal decides.
const DEALS: u64 = 20;
/// A column with less than this share of its variance left by the others adds nothing.
const DEPENDENT: f64 = 1e-9;

/// A statistic with the chance of one so large if there were no effect. Both are NaN where there is nothing to test.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// t or F.
    pub statistic: f64,
    /// The p-value; for t, two-sided.
    pub p: f64,
}

impl Test {
    /// Of `terms` that lower the sum of squared residuals from `before` to `after`, with `spare` degrees of freedom.
    fn f(before: f64, after: f64, terms: usize, spare: f64) -> Self {
        let (a, b, left) = (spare / 2.0, terms as f64 / 2.0, (after / before).clamp(0.0, 1.0));
        if terms == 0 || left.is_nan() {
            return Self { statistic: f64::NAN, p: f64::NAN };
        }
        Self { statistic: (before - after) / after * a / b, p: left.inc_beta(a, b, a.ln_beta(b)) }
    }
}

/// A linear model whose terms were chosen by BIC.
#[derive(Clone, Debug)]
pub struct Regression {
    /// The value where every term is zero.
    pub intercept: f64,
    /// The chosen columns, each with its slope and t.
    pub terms: Vec<(usize, f64, Test)>,
    /// The share of the variance that is explained.
    pub r2: f64,
    /// The same for subjects whose outcomes had no part in choosing or fitting the terms.
    pub cv_r2: f64,
    /// The standard deviation of the residuals.
    pub residual: f64,
    /// `n ln(RSS / n) + (terms + 1) ln n`.
    pub bic: f64,
    /// F of all terms.
    pub overall: Test,
    /// F of those that were chosen, beyond those that were forced in.
    pub beyond_forced: Test,
}

impl Regression {
    /// Regresses the last column of `data`, which varies, on its first `forced` columns and as many more as pay.
    pub(super) fn of(data: &DMatrix<f64>, forced: usize) -> Self {
        let (count, moments) = (data.nrows() as f64, Moments::of(data));
        let chosen = moments.best_terms(forced);
        let (fit, total) = (moments.fit(&chosen), moments.fit(&[]).squares);
        let spare = count - chosen.len() as f64 - 1.0;
        let without = |keeps: &dyn Fn(usize) -> bool| {
            let kept: Vec<usize> = chosen.iter().copied().filter(|&column| keeps(column)).collect();
            Test::f(moments.fit(&kept).squares, fit.squares, chosen.len() - kept.len(), spare)
        };
        let terms = chosen.iter().zip(&fit.slopes).map(|(&column, &slope)| {
            // t² is the F of the one term.
            let Test { statistic, p } = without(&|other| other != column);
            (column, slope, Test { statistic: statistic.max(0.0).sqrt().copysign(slope), p })
        });
        Self {
            intercept: fit.intercept,
            terms: terms.collect(),
            r2: 1.0 - fit.squares / total,
            cv_r2: 1.0 - held_out_squares(data, forced) / total,
            residual: (fit.squares / spare).sqrt(),
            bic: bic(count, fit.squares, chosen.len()),
            overall: without(&|_| false),
            beyond_forced: without(&|column| column < forced),
        }
    }
}

fn bic(count: f64, squares: f64, terms: usize) -> f64 {
    count * (squares / count).ln() + (terms + 1) as f64 * count.ln()
}

/// The sum of each row's squared error under a model that was chosen and fitted without its fold, averaged over deals.
fn held_out_squares(data: &DMatrix<f64>, forced: usize) -> f64 {
    let mut squares = 0.0;
    for deal in 0..DEALS {
        let mut order: Vec<usize> = (0..data.nrows()).collect();
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(deal));
        for fold in 0..FOLDS {
            let (start, end) = (fold * order.len() / FOLDS, (fold + 1) * order.len() / FOLDS);
            let moments = Moments::of(&data.select_rows(&[&order[..start], &order[end..]].concat()));
            let chosen = moments.best_terms(forced);
            let fit = moments.fit(&chosen);
            for row in order[start..end].iter().map(|&row| data.row(row)) {
                let guess =
                    fit.intercept + chosen.iter().zip(&fit.slopes).map(|(&at, slope)| slope * row[at]).sum::<f64>();
                squares += (row[row.len() - 1] - guess).powi(2);
            }
        }
    }
    squares / DEALS as f64
}

struct Fit {
    intercept: f64,
    slopes: DVector<f64>,
    /// The sum of the squared residuals.
    squares: f64,
}

/// All that least squares needs of some rows, whose last column is the outcome.
struct Moments {
    count: f64,
    means: DVector<f64>,
    /// The sums of products of the centred columns.
    products: DMatrix<f64>,
}

impl Moments {
    fn of(data: &DMatrix<f64>) -> Self {
        // Counted from the first row, a constant column comes out as exactly zero.
        let mut centred = DMatrix::from_fn(data.nrows(), data.ncols(), |row, at| data[(row, at)] - data[(0, at)]);
        for mut column in centred.column_iter_mut() {
            column.add_scalar_mut(-column.mean());
        }
        Self { count: data.nrows() as f64, means: data.row_mean_tr(), products: centred.tr_mul(&centred) }
    }

    /// Takes columns that [`Self::best_terms`] chose, which are independent.
    fn fit(&self, columns: &[usize]) -> Fit {
        let (outcome, rows) = (self.means.len() - 1, self.products.select_rows(columns));
        let with_outcome = rows.column(outcome).into_owned();
        let slopes =
            rows.select_columns(columns).cholesky().map_or(&with_outcome * 0.0, |root| root.solve(&with_outcome));
        let total = self.products[(outcome, outcome)];
        Fit {
            intercept: self.means[outcome] - slopes.dot(&self.means.select_rows(columns)),
            squares: (total - slopes.dot(&with_outcome)).max(DEPENDENT * total),
            slopes,
        }
    }

    /// The run of leading columns with the least BIC, among those that have the first `forced`. A search of every
    /// set would gain more from luck, and the later coordinates are the less stable ones.
    fn best_terms(&self, forced: usize) -> Vec<usize> {
        // The products of the columns, with those taken so far regressed out.
        let (mut left, mut taken) = (self.products.clone(), Vec::new());
        for column in 0..self.means.len() - 1 {
            let along = left.column(column).into_owned();
            if along[column] > DEPENDENT * self.products[(column, column)] {
                left.ger(-along[column].recip(), &along, &along, 1.0);
                taken.push(column);
            }
        }
        let score = |&terms: &usize| bic(self.count, self.fit(&taken[..terms]).squares, terms);
        let least = taken.partition_point(|&column| column < forced);
        let best = (least..=taken.len()).min_by(|a, b| score(a).total_cmp(&score(b)));
        taken[..best.unwrap_or(least)].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_statistics_are_those_of_scipy() {
        let wave = |row: usize, column: usize| ((row * row * (column + 2) + 3 * column) as f64).sin();
        let data = DMatrix::from_fn(30, 7, |row, column| match column {
            2 => 7.0,
            6 => 5.0 + 0.9 * wave(row, 1) - 0.7 * wave(row, 3) + wave(row, 9),
            _ => wave(row, column),
        });
        let fit = Regression::of(&data, 1);
        assert_eq!(fit.terms.iter().map(|term| term.0).collect::<Vec<_>>(), [0, 1, 3]);
        let (last, all, added) = (fit.terms[2], fit.overall, fit.beyond_forced);
        let found = [
            fit.intercept,
            last.1,
            last.2.statistic,
            last.2.p,
            fit.r2,
            fit.residual,
            fit.bic,
            all.statistic,
            all.p,
            added.statistic,
            added.p,
        ];
        let expected = [
            5.2874759,
            -0.48060811,
            -2.7717734,
            0.010165193,
            0.64027166,
            0.64897705,
            -16.629711,
            15.425588,
            5.7672763e-06,
            21.285665,
            3.3481123e-06,
        ];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-6), "{found:?}");
    }

    #[test]
    fn terms_that_fit_noise_earn_nothing_when_held_out() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let fits = (0..100).map(|_| Regression::of(&DMatrix::from_fn(24, 7, |_, _| random.random()), 0));
        // Those where a term was chosen by luck; held out after that choice, they would mostly score above zero.
        let lucky: Vec<Regression> = fits.filter(|fit| fit.r2 > 0.1).collect();
        assert!(lucky.len() >= 5 && lucky.iter().map(|fit| fit.cv_r2).sum::<f64>() < 0.0, "{lucky:?}");
    }
}
