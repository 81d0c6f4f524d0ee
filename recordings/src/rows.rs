//! From a stream of text to rows of cells, for the table reader.

use std::io::{self, BufRead};

use csv_core::ReadRecordResult;

use crate::format::words;

/// The longest row, and how far into the file the header may end.
pub(crate) const MAX_ROW_BYTES: usize = 1 << 16;
pub(crate) const MAX_COLUMNS: usize = 2048;

#[derive(PartialEq)]
pub(crate) enum Step {
    Row,
    TooLong,
    End,
}

/// Splits a stream into rows of cells, in buffers of fixed size.
pub(crate) struct Rows<R> {
    pub input: R,
    parser: csv_core::Reader,
    /// Whether spaces separate the cells, so that a run of them counts once.
    pub is_spaced: bool,
    bytes: Vec<u8>,
    /// Where each of the `len` cells ends in `bytes`, after a leading zero.
    bounds: Vec<usize>,
    pub len: usize,
    pub count: usize,
    pub line: usize,
}

impl<R: BufRead> Rows<R> {
    pub fn new(input: R, separator: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self {
            input,
            parser,
            is_spaced: separator == b' ',
            bytes: vec![0; MAX_ROW_BYTES],
            bounds: vec![0; MAX_COLUMNS + 1],
            len: 0,
            count: 0,
            line: 0,
        }
    }

    pub fn advance(&mut self) -> io::Result<Step> {
        let mut filled = 0;
        self.len = 0;
        self.count += 1;
        self.line += 1;
        loop {
            let input = self.input.fill_buf()?;
            let (result, taken, written, cells) =
                self.parser.read_record(input, &mut self.bytes[filled..], &mut self.bounds[1 + self.len..]);
            let past_newline = input[..taken].ends_with(b"\n");
            self.input.consume(taken);
            filled += written;
            self.len += cells;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => return Ok(Step::TooLong),
                ReadRecordResult::End => return Ok(Step::End),
                ReadRecordResult::Record => {
                    // The parser counts line feeds, which a file with bare carriage returns lacks.
                    self.line = self.line.max(self.parser.line() as usize - usize::from(past_newline));
                    if self.is_spaced {
                        self.drop_empty_cells();
                    }
                    return Ok(Step::Row);
                }
            }
        }
    }

    fn drop_empty_cells(&mut self) {
        let cells = std::mem::take(&mut self.len);
        for cell in 1..=cells {
            if self.bounds[cell] > self.bounds[self.len] {
                self.len += 1;
                self.bounds[self.len] = self.bounds[cell];
            }
        }
    }

    #[inline]
    pub fn cell(&self, column: usize) -> &[u8] {
        if column < self.len { self.bytes[self.bounds[column]..self.bounds[column + 1]].trim_ascii() } else { &[] }
    }

    pub fn content(&self) -> &[u8] {
        &self.bytes[..self.bounds[self.len]]
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.len).map(|column| String::from_utf8_lossy(self.cell(column)).into()).collect()
    }

    /// The cells as column names: `Start (s)` becomes `start_s`.
    pub fn names(&self) -> Vec<String> {
        (0..self.len).map(|column| words(&String::from_utf8_lossy(self.cell(column))).join("_")).collect()
    }
}
