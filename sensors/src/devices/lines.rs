//! Splits a stream at line feeds.

use std::collections::VecDeque;

/// Of a longer line only the end is kept, where a message may follow noise.
const MAX_BYTES: usize = 512;

#[derive(Default)]
pub(super) struct Lines(VecDeque<u8>);

impl Lines {
    /// Gives the line that this byte ends.
    pub fn push(&mut self, byte: u8) -> Option<Vec<u8>> {
        if byte == b'\n' {
            return Some(self.0.drain(..).collect());
        }
        if self.0.len() == MAX_BYTES {
            self.0.pop_front();
        }
        self.0.push_back(byte);
        None
    }
}
