//! MetaImage: `.mha`, and `.mhd` beside its values.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use flate2::bufread::ZlibDecoder;
use nalgebra::{Matrix3, Vector3};

use super::text_header::{Header, data_file, skip};
use super::voxels::{Number, Shape};
use super::{Parsed, unsupported};
use crate::{Grid, Scan};

pub(super) fn read(path: &Path, mut file: BufReader<File>) -> Parsed<Scan> {
    let header = Header::read(&mut file, '=', |line| line.starts_with("elementdatafile"))?;
    let flag = |names: &[&str]| header.text(names).map(|value| value.starts_with(['T', 't', '1']));
    let number = match header.required("elementtype")?.to_uppercase().trim_end_matches("_ARRAY") {
        "MET_UCHAR" => Number::U8,
        "MET_CHAR" => Number::I8,
        "MET_USHORT" => Number::U16,
        "MET_SHORT" => Number::I16,
        "MET_UINT" | "MET_ULONG" => Number::U32,
        "MET_INT" | "MET_LONG" => Number::I32,
        "MET_ULONG_LONG" => Number::U64,
        "MET_LONG_LONG" => Number::I64,
        "MET_FLOAT" => Number::F32,
        "MET_DOUBLE" => Number::F64,
        other => return Err(unsupported(format_args!("values of type {other}"))),
    };
    if flag(&["binarydata"]) == Some(false) {
        return Err(unsupported("values written as text"));
    }
    let sides: Vec<usize> = header.numbers(&["dimsize"])?;
    let shape = Shape::new(header.numbers(&["elementnumberofchannels"])?.first().copied().unwrap_or(1), &sides)?;

    let spacing: Vec<f64> = header.numbers(&["elementspacing", "elementsize"])?;
    let origin: Vec<f64> = header.numbers(&["offset", "position", "origin"])?;
    let axes: Vec<f64> = header.numbers(&["transformmatrix", "rotation", "orientation"])?;
    let steps = Matrix3::from_fn(|row, axis| {
        let given = axes.get(axis * sides.len() + row).filter(|_| row.max(axis) < sides.len());
        given.copied().unwrap_or(f64::from(row == axis)) * spacing.get(axis).unwrap_or(&1.0)
    });
    let grid = Grid::with_steps(shape.size, steps, Vector3::from_fn(|row, _| origin.get(row).copied().unwrap_or(0.0)));

    let name = header.required("elementdatafile")?;
    if !name.eq_ignore_ascii_case("local") {
        file = data_file(path, name)?;
        skip(&mut file, header.numbers(&["headersize"])?.first(), shape.count * number.bytes())?;
    }
    let is_compressed = flag(&["compresseddata"]) == Some(true);
    let source: Box<dyn Read> = if is_compressed { Box::new(ZlibDecoder::new(file)) } else { Box::new(file) };
    let big_endian = flag(&["binarydatabyteordermsb", "elementbyteordermsb"]) == Some(true);
    Ok(shape.scan(grid, shape.read(source, number, big_endian)?))
}
