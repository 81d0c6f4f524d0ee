//! Summaries of a row of numbers. Those of an empty row are 0.

/// The mean.
pub fn mean(values: &[f32]) -> f32 {
    (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len().max(1) as f64) as f32
}

/// The value with `share` of the others below it.
pub(crate) fn quantile(values: &[f32], share: f64) -> f32 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.to_vec().select_nth_unstable_by((share * last as f64).round() as usize, f32::total_cmp).1
}

/// The least and the greatest value.
pub fn extremes(values: &[f32]) -> (f32, f32) {
    let extreme = |pick: fn(f32, f32) -> f32| values.iter().copied().reduce(pick).unwrap_or(0.0);
    (extreme(f32::min), extreme(f32::max))
}

/// The middle value.
pub fn median(values: &[f32]) -> f32 {
    quantile(values, 0.5)
}

/// The values with mean 0 and variance 1; all 0 if they are equal.
pub fn standardised(values: &[f32]) -> Vec<f32> {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|&value| f64::from(value - mean).powi(2)).sum();
    let scale = if squares > 0.0 { (values.len() as f64 / squares).sqrt() } else { 0.0 };
    values.iter().map(|value| (f64::from(value - mean) * scale) as f32).collect()
}

/// Pearson's correlation of two rows of one length; 0 if either is constant.
pub fn correlation(a: &[f32], b: &[f32]) -> f32 {
    mean(&standardised(a).iter().zip(standardised(b)).map(|(a, b)| a * b).collect::<Vec<_>>())
}

/// Spearman's correlation of two rows of one length, with ties ranked in their order.
pub fn rank_correlation(a: &[f32], b: &[f32]) -> f32 {
    let ranks = |values: &[f32]| {
        let (mut order, mut ranks): (Vec<usize>, _) = ((0..values.len()).collect(), vec![0.0; values.len()]);
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        order.into_iter().enumerate().for_each(|(rank, at)| ranks[at] = rank as f32);
        ranks
    };
    correlation(&ranks(a), &ranks(b))
}

/// A [`quantile`] of the values above the mean, which in a scan are tissue however much background there is.
pub(crate) fn bright_level(values: &[f32], share: f64) -> f32 {
    let mean = mean(values);
    quantile(&values.iter().copied().filter(|&value| value >= mean).collect::<Vec<_>>(), share)
}

/// Up to `most` of some items, evenly spread.
pub(crate) fn evenly<T: Copy>(items: Vec<T>, most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|at| items[(2 * at + 1) * items.len() / (2 * count)]).collect()
}
