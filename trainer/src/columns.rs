//! Statistics of rows in which some values are missing.

/// Means and variances of columns, leaving out NaN.
#[derive(Debug, Clone)]
pub(crate) struct Columns {
    /// For each column: the count, the sum and the sum of squares.
    sums: Vec<[f64; 3]>,
}

impl Columns {
    pub fn of<Row: AsRef<[f32]>>(width: usize, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut sums = vec![[0.0; 3]; width];
        for row in rows {
            for (sums, value) in sums.iter_mut().zip(row.as_ref()).filter(|(_, value)| value.is_finite()) {
                let value = f64::from(*value);
                *sums = [sums[0] + 1.0, sums[1] + value, sums[2] + value * value];
            }
        }
        Self { sums }
    }

    pub fn count(&self, column: usize) -> f32 {
        self.sums[column][0] as f32
    }

    pub fn mean(&self, column: usize) -> Option<f32> {
        let [count, sum, _] = self.sums[column];
        (count > 0.0).then(|| (sum / count) as f32)
    }

    /// Every column's mean, or NaN.
    pub fn means(&self) -> Vec<f32> {
        (0..self.sums.len()).map(|column| self.mean(column).unwrap_or(f32::NAN)).collect()
    }

    /// A statistic of a column, drawn toward that of `pooled` the fewer rows there are.
    pub fn borrowing(
        &self,
        pooled: &Self,
        column: usize,
        statistic: impl Fn(&Self, usize) -> Option<f32>,
    ) -> Option<f32> {
        /// Neighbouring frames are so alike that this many are worth about one observation.
        const BORROWED_ROWS: f32 = 20.0;
        let own = statistic(self, column).unwrap_or(0.0) * self.count(column);
        Some((own + statistic(pooled, column)? * BORROWED_ROWS) / (self.count(column) + BORROWED_ROWS))
    }

    pub fn mean_square(&self, column: usize) -> Option<f32> {
        let [count, _, squares] = self.sums[column];
        (count > 0.0).then(|| (squares / count) as f32)
    }

    pub fn variance(&self, column: usize) -> f32 {
        let [count, sum, squares] = self.sums[column];
        (squares / count.max(1.0) - (sum / count.max(1.0)).powi(2)).max(0.0) as f32
    }
}
