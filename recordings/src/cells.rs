//! Writing the cells of a table.

use std::io::Write;

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Builds comma-separated rows in memory. Text stays text in a spreadsheet, and a number that is not finite is left
/// empty.
#[derive(Debug, Default)]
pub struct RowWriter {
    /// Every cell is followed by a comma, which the end of the row overwrites.
    bytes: Vec<u8>,
}

impl RowWriter {
    /// Adds a cell of text.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let guard = if text.starts_with(FORMULA_STARTS) { "'" } else { "" };
        // Semicolons and tabs too, for spreadsheets that split there.
        if guard.is_empty() && !text.contains([',', ';', '\t', '"', '\n', '\r']) {
            self.bytes.extend_from_slice(text.as_bytes());
        } else {
            self.bytes.extend_from_slice(format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes());
        }
        self.empty(1)
    }

    /// Adds one of our own words, which needs no quoting.
    pub(crate) fn word(&mut self, word: &'static str) -> &mut Self {
        self.bytes.extend_from_slice(word.as_bytes());
        self.empty(1)
    }

    /// Adds a number with as many digits as it takes to read back the same.
    pub fn exact(&mut self, value: f64) -> &mut Self {
        if value.is_finite() {
            // Writing to memory cannot fail.
            let _ = write!(self.bytes, "{value}");
        }
        self.empty(1)
    }

    /// Adds a number with 1 to 9 decimals, several times faster than `format!`.
    #[inline]
    pub fn fixed<const DECIMALS: usize>(&mut self, value: f64) -> &mut Self {
        const { assert!(DECIMALS >= 1 && DECIMALS <= 9) };
        let scaled = value.abs() * 10_u64.pow(DECIMALS as u32) as f64 + 0.5;
        if scaled.is_nan() || scaled > 1e15 {
            return self.exact(value);
        }
        let mut rest = scaled as i64 as u64;
        if value < 0.0 && rest > 0 {
            self.bytes.push(b'-');
        }
        let digits = (rest.checked_ilog10().unwrap_or(0) as usize).max(DECIMALS) + 1;
        let mut cell = [b','; 24];
        let point = digits - DECIMALS;
        cell[point] = b'.';
        for place in (1..=DECIMALS).rev().map(|decimal| point + decimal).chain((0..point).rev()) {
            cell[place] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        // Copying a fixed size and cutting back is cheaper than copying a varying size.
        let end = self.bytes.len() + digits + 2;
        self.bytes.extend_from_slice(&cell);
        self.bytes.truncate(end);
        self
    }

    /// Ends the last cell with a tab, as OpenSim's tables do.
    pub(crate) fn tab(&mut self) -> &mut Self {
        self.end_with(b'\t')
    }

    fn end_with(&mut self, byte: u8) -> &mut Self {
        if let Some(last) = self.bytes.last_mut() {
            *last = byte;
        }
        self
    }

    /// Adds empty cells.
    pub fn empty(&mut self, count: usize) -> &mut Self {
        self.bytes.extend(std::iter::repeat_n(b',', count));
        self
    }

    /// Adds a whole row of text.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        for name in names {
            self.text(name.as_ref());
        }
        self.end_row();
    }

    /// Ends the row.
    pub fn end_row(&mut self) {
        self.end_with(b'\n');
    }

    /// The rows so far.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Hands the rows so far to `output` and forgets them.
    pub(crate) fn drain_into(&mut self, output: &mut dyn Write) -> std::io::Result<()> {
        let written = output.write_all(&self.bytes);
        self.bytes.clear();
        written
    }
}

/// Undoes the guard that [`RowWriter::text`] puts before a formula.
pub(crate) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(text)
}
