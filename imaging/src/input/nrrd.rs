//! NRRD: `.nrrd`, and `.nhdr` beside its values.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use nalgebra::{Matrix3, Vector3};

use super::text_header::{Header, data_file, numbers, skip};
use super::voxels::{Number, Shape};
use super::{Parsed, damaged, unsupported};
use crate::{Grid, Scan};

pub(super) fn read(path: &Path, mut file: BufReader<File>) -> Parsed<Scan> {
    let header = Header::read(&mut file, ':', str::is_empty)?;
    let number = number(&header.required("type")?.to_lowercase())?;
    let mut sides: Vec<usize> = header.numbers(&["sizes"])?;
    let kinds = header.text(&["kinds"]).unwrap_or("domain").to_lowercase();
    let first_is_spatial = !header.text(&["spacedirections"]).is_some_and(|axes| axes.starts_with("none"))
        && ["domain", "space", "time", "???", "none"].iter().any(|kind| kinds.starts_with(kind));
    // A first axis that is not in space holds colours, or the frames of a sequence as 3D Slicer saves them.
    let leading = if first_is_spatial || sides.is_empty() { 1 } else { sides.remove(0) };
    let is_sequence = leading > 4 || (leading > 1 && kinds.starts_with("list"));
    if is_sequence {
        sides.resize(sides.len().max(3), 1);
        sides.push(leading);
    }
    let shape = Shape::new(if is_sequence { 1 } else { leading }, &sides)?;
    let grid = grid(&header, shape.size)?;

    if let Some(name) = header.text(&["datafile"]) {
        file = data_file(path, name)?;
    }
    for _ in 0..header.numbers::<u16>(&["lineskip"])?.first().copied().unwrap_or(0) {
        file.skip_until(b'\n')?;
    }
    let bytes_skipped = header.numbers(&["byteskip"])?.first().copied().filter(|&bytes: &i64| bytes != 0);
    let source: Box<dyn Read> = match header.required("encoding")?.to_lowercase().as_str() {
        "raw" => skip(&mut file, bytes_skipped.as_ref(), shape.count * number.bytes()).map(|()| Box::new(file))?,
        "gzip" | "gz" if bytes_skipped.is_none() => Box::new(MultiGzDecoder::new(file)),
        "gzip" | "gz" => return Err(unsupported("a byte skip within compressed values")),
        other => return Err(unsupported(format_args!("the encoding {other}"))),
    };
    let big_endian = header.text(&["endian"]).is_some_and(|order| order.eq_ignore_ascii_case("big"));
    let mut values = shape.read(source, number, big_endian)?;
    if is_sequence {
        values = (0..leading).flat_map(|frame| values[frame..].iter().step_by(leading)).copied().collect();
    }
    Ok(shape.scan(grid, values))
}

fn number(name: &str) -> Parsed<Number> {
    let bare = name.trim_end_matches("_t").trim_start_matches("unsigned ").trim_start_matches("signed ");
    let [signed, unsigned] = match bare.trim_start_matches('u').trim_end_matches(" int") {
        "char" | "int8" => [Number::I8, Number::U8],
        "short" | "int16" => [Number::I16, Number::U16],
        "int" | "int32" => [Number::I32, Number::U32],
        "longlong" | "long long" | "int64" => [Number::I64, Number::U64],
        "float" => [Number::F32; 2],
        "double" => [Number::F64; 2],
        _ => return Err(unsupported(format_args!("values of type {name}"))),
    };
    Ok(if name.starts_with('u') { unsigned } else { signed })
}

fn grid(header: &Header, size: [usize; 3]) -> Parsed<Grid> {
    let vector = |numbers: &[f64]| Vector3::from_fn(|row, _| numbers.get(row).copied().unwrap_or(0.0));
    let mut steps = Matrix3::zeros();
    if let Some(axes) = header.text(&["spacedirections"]) {
        for (axis, text) in axes.replace("none", "").split_terminator(')').take(3).enumerate() {
            let step = numbers(text).ok_or_else(|| damaged("its space directions are not numbers"))?;
            steps.set_column(axis, &vector(&step));
        }
    } else {
        let spacings: Vec<f64> =
            header.numbers(&["spacings"])?.into_iter().filter(|step: &f64| !step.is_nan()).collect();
        steps.set_diagonal(&Vector3::from_fn(|axis, _| spacings.get(axis).copied().unwrap_or(1.0)));
    }
    let signs = match header.text(&["space"]).unwrap_or_default().to_lowercase().trim_end_matches("-time") {
        "right-anterior-superior" | "ras" | "rast" => [-1.0, -1.0, 1.0],
        "left-anterior-superior" | "las" | "last" => [1.0, -1.0, 1.0],
        _ => [1.0; 3],
    };
    let ours_from_file = Matrix3::from_diagonal(&signs.into());
    Ok(Grid::with_steps(size, ours_from_file * steps, ours_from_file * vector(&header.numbers(&["spaceorigin"])?)))
}
