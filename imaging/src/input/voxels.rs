//! Plain arrays of numbers, which most formats store after their header.

use std::io::Read;

use super::{Parsed, Problem, checked_count, damaged, unsupported};
use crate::{Grid, Scan};

/// How one value is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    pub fn decode(self, bytes: &[u8], big_endian: bool) -> Vec<f32> {
        macro_rules! each {
            ($type:ty) => {{
                let cells = bytes.as_chunks().0.iter();
                match big_endian {
                    true => cells.map(|&cell| <$type>::from_be_bytes(cell) as f32).collect(),
                    false => cells.map(|&cell| <$type>::from_le_bytes(cell) as f32).collect(),
                }
            }};
        }
        match self {
            Self::U8 => each!(u8),
            Self::I8 => each!(i8),
            Self::U16 => each!(u16),
            Self::I16 => each!(i16),
            Self::U32 => each!(u32),
            Self::I32 => each!(i32),
            Self::U64 => each!(u64),
            Self::I64 => each!(i64),
            Self::F32 => each!(f32),
            Self::F64 => each!(f64),
        }
    }
}

/// The axes of an array: channels, a grid and volumes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub channels: usize,
    pub size: [usize; 3],
    pub count: usize,
}

impl Shape {
    /// `sides` run from the fastest axis to the slowest.
    pub fn new(channels: usize, sides: &[usize]) -> Parsed<Self> {
        if sides.len() < 2 || sides.iter().skip(4).any(|&side| side != 1) {
            return Err(Problem(format!("it has {} axes; give an image with 2, 3 or 4", sides.len())));
        }
        if !(1..=4).contains(&channels) {
            return Err(unsupported(format_args!("{channels} channels")));
        }
        let count = checked_count(&[sides, &[channels]].concat())?;
        Ok(Self { channels, size: [sides[0], sides[1], sides.get(2).copied().unwrap_or(1)], count })
    }

    /// Reads the values. Memory grows with the bytes that arrive, not with what the header claims.
    pub fn read(self, source: impl Read, number: Number, big_endian: bool) -> Parsed<Vec<f32>> {
        let (wanted, mut bytes) = (self.count * number.bytes(), Vec::new());
        source.take(wanted as u64).read_to_end(&mut bytes)?;
        if bytes.len() < wanted {
            return Err(damaged(format_args!(
                "its header promises {wanted} bytes of values, and {} follow",
                bytes.len()
            )));
        }
        Ok(number.decode(&bytes, big_endian))
    }

    /// The scan of these values, without a second or fourth channel, which is opacity.
    pub fn scan(self, grid: Grid, values: Vec<f32>) -> Scan {
        if self.channels % 2 == 1 {
            return Scan::new(grid, self.channels, values);
        }
        let kept = self.channels - 1;
        Scan::new(grid, kept, values.chunks_exact(self.channels).flat_map(|voxel| &voxel[..kept]).copied().collect())
    }
}
