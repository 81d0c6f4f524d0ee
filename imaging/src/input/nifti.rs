//! NIfTI-1, in one file or as a header beside an `.img` file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use nalgebra::{Matrix3, Quaternion, UnitQuaternion, Vector3};

use super::text_header::data_file;
use super::voxels::{Number, Shape};
use super::{MOST_VALUES, Parsed, damaged, unsupported};
use crate::{Grid, Scan};

/// Where the fields of `nifti1.h` start.
pub(crate) mod field {
    pub const DIM: usize = 40;
    /// Then `bitpix`.
    pub const DATATYPE: usize = 70;
    pub const PIXDIM: usize = 76;
    /// Then `scl_slope` and `scl_inter`.
    pub const VOX_OFFSET: usize = 108;
    pub const XYZT_UNITS: usize = 123;
    /// Then `sform_code`.
    pub const QFORM_CODE: usize = 252;
    /// Then the quaternion's other two parts and the offset.
    pub const QUATERN_B: usize = 256;
    pub const SROW_X: usize = 280;
    pub const MAGIC: usize = 344;
    pub const END: usize = 348;
}

struct Header {
    bytes: [u8; field::END],
    big_endian: bool,
}

impl Header {
    fn numbers<const N: usize>(&self, at: usize, number: Number) -> [f32; N] {
        let numbers = number.decode(&self.bytes[at..][..N * number.bytes()], self.big_endian);
        std::array::from_fn(|index| numbers[index])
    }
}

pub(super) fn read(path: &Path, mut file: BufReader<File>) -> Parsed<Scan> {
    let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let mut source: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = [0; field::END];
    source.read_exact(&mut bytes)?;
    let header = Header { bytes, big_endian: bytes[0] == 0 };
    let is_pair = match (&bytes[field::MAGIC..][..3], &bytes[4..7]) {
        (b"n+1", _) => false,
        (b"ni1", _) => true,
        (_, b"n+2" | b"ni2") => return Err(unsupported("NIfTI-2")),
        _ if header.numbers(0, Number::I32) == [field::END as f32] => return Err(unsupported("Analyze 7.5")),
        _ => return Err(damaged("it has no NIfTI header")),
    };
    let (number, channels) = match header.numbers::<1>(field::DATATYPE, Number::U16)[0] as u16 {
        2 => (Number::U8, 1),
        4 => (Number::I16, 1),
        8 => (Number::I32, 1),
        16 => (Number::F32, 1),
        64 => (Number::F64, 1),
        128 => (Number::U8, 3),
        256 => (Number::I8, 1),
        512 => (Number::U16, 1),
        768 => (Number::U32, 1),
        1024 => (Number::I64, 1),
        1280 => (Number::U64, 1),
        2304 => (Number::U8, 4),
        other => return Err(unsupported(format_args!("values of type {other}"))),
    };
    let [axes, sides @ ..] = header.numbers::<8>(field::DIM, Number::U16).map(|side| side as usize);
    let shape = Shape::new(channels, &sides[..axes.min(7)])?;
    let [offset, slope, intercept] = header.numbers(field::VOX_OFFSET, Number::F32);
    let gap = if is_pair { offset as usize } else { (offset as usize).saturating_sub(field::END).max(4) };
    if is_pair {
        source =
            Box::new(data_file(path, &path.with_extension("img").file_name().unwrap_or_default().to_string_lossy())?);
    }
    io::copy(&mut source.by_ref().take(gap.min(MOST_VALUES) as u64), &mut io::sink())?;
    let mut values = shape.read(source, number, header.big_endian)?;
    if channels == 1 && slope.is_normal() && intercept.is_finite() {
        values.iter_mut().for_each(|value| *value = *value * slope + intercept);
    }
    let mut scan = shape.scan(grid(&header, shape.size), values);
    let seconds = match bytes[field::XYZT_UNITS] & 0x38 {
        8 => Some(1.0),
        16 => Some(1e-3),
        24 => Some(1e-6),
        _ => None,
    };
    let [.., interval] = header.numbers::<5>(field::PIXDIM, Number::F32);
    scan.interval_s = seconds.filter(|_| scan.volumes > 1).map(|unit| unit * f64::from(interval));
    Ok(scan)
}

/// Chooses between the header's two orientations as ITK does, since transforms are written for ITK.
fn grid(header: &Header, size: [usize; 3]) -> Grid {
    let [hand, spacing @ ..] = header.numbers::<4>(field::PIXDIM, Number::F32);
    let scale = Matrix3::from_diagonal(&spacing.map(|step| if step.is_normal() { step.abs() } else { 1.0 }).into());
    let ours_from_nifti = Matrix3::from_diagonal(&Vector3::new(-1.0, -1.0, 1.0));
    let [qform, sform] = header.numbers(field::QFORM_CODE, Number::I16);
    let (steps, origin) = if sform == 1.0 || (sform > 0.0 && qform <= 0.0) {
        let rows = header.numbers::<12>(field::SROW_X, Number::F32);
        (Matrix3::from_fn(|row, axis| rows[4 * row + axis]), Vector3::from_fn(|row, _| rows[4 * row + 3]))
    } else if qform > 0.0 {
        let [b, c, d, origin @ ..] = header.numbers::<6>(field::QUATERN_B, Number::F32);
        let turn = Quaternion::new((1.0 - b * b - c * c - d * d).max(0.0).sqrt(), b, c, d);
        let handed = Matrix3::from_diagonal(&Vector3::new(1.0, 1.0, if hand < 0.0 { -1.0 } else { 1.0 }));
        (UnitQuaternion::from_quaternion(turn).to_rotation_matrix() * scale * handed, origin.into())
    } else {
        (ours_from_nifti * scale, Vector3::zeros())
    };
    let unit_mm = match header.bytes[field::XYZT_UNITS] & 7 {
        1 => 1e3,
        3 => 1e-3,
        _ => 1.0,
    };
    Grid::with_steps(size, (ours_from_nifti * steps).cast() * unit_mm, (ours_from_nifti * origin).cast() * unit_mm)
}
