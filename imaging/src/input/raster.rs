//! PNG, JPEG and TIFF, whose pixels are taken to be 1 mm apart.

use std::fs::File;
use std::io::{BufReader, Read};

use jpeg_decoder::PixelFormat;
use tiff::ColorType;
use tiff::decoder::DecodingResult;

use super::voxels::{Number, Shape};
use super::{Parsed, Problem, checked_count, damaged, unsupported};
use crate::{Grid, Scan};

const MOST_PIXELS: usize = 1 << 26;
/// More than any of these formats can pack into a byte.
const MOST_PIXELS_A_BYTE: u64 = 10_000;

/// The shape of a picture, checked before a decoder makes room for it.
pub(super) fn checked_shape(channels: usize, width: usize, height: usize, file_bytes: u64) -> Parsed<Shape> {
    let pixels = width.saturating_mul(height);
    if pixels > MOST_PIXELS {
        return Err(Problem(format!(
            "{width} x {height} pixels are over the limit of {MOST_PIXELS}; crop or shrink it"
        )));
    }
    if pixels as u64 > file_bytes.saturating_mul(MOST_PIXELS_A_BYTE) {
        return Err(damaged(format_args!("{file_bytes} bytes cannot hold {width} x {height} pixels")));
    }
    Shape::new(channels, &[width, height])
}

pub(super) fn png(file: BufReader<File>) -> Parsed<Scan> {
    let file_bytes = file.get_ref().metadata()?.len();
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let ((colour, depth), (width, height)) = (reader.output_color_type(), reader.info().size());
    let shape = checked_shape(colour.samples(), width as usize, height as usize, file_bytes)?;
    let number = if depth == png::BitDepth::Sixteen { Number::U16 } else { Number::U8 };
    let mut bytes = vec![0; shape.count * number.bytes()];
    reader.next_frame(&mut bytes)?;
    Ok(shape.scan(Grid::new(shape.size), number.decode(&bytes, true)))
}

pub(super) fn jpeg(file: BufReader<File>) -> Parsed<Scan> {
    let file_bytes = file.get_ref().metadata()?.len();
    decode_jpeg(file, file_bytes)
}

pub(super) fn decode_jpeg(source: impl Read, length: u64) -> Parsed<Scan> {
    let refusal = |cause| match cause {
        jpeg_decoder::Error::Unsupported(feature) => unsupported(format_args!("JPEG with {feature:?}")),
        cause => damaged(cause),
    };
    let mut decoder = jpeg_decoder::Decoder::new(source);
    decoder.read_info().map_err(refusal)?;
    let info = decoder.info().ok_or_else(|| damaged("it has no JPEG header"))?;
    let channels = match info.pixel_format {
        PixelFormat::L8 | PixelFormat::L16 => 1,
        PixelFormat::RGB24 => 3,
        PixelFormat::CMYK32 => return Err(unsupported("a CMYK picture")),
    };
    let shape = checked_shape(channels, info.width.into(), info.height.into(), length)?;
    let bytes = decoder.decode().map_err(refusal)?;
    let number = if bytes.len() > shape.count { Number::U16 } else { Number::U8 };
    Ok(shape.scan(Grid::new(shape.size), shape.read(&bytes[..], number, cfg!(target_endian = "big"))?))
}

/// The pages become the third axis.
pub(super) fn tiff(file: BufReader<File>) -> Parsed<Scan> {
    let file_bytes = file.get_ref().metadata()?.len();
    let mut decoder = tiff::decoder::Decoder::new(file)?;
    let (first, mut values) = ((decoder.dimensions()?, decoder.colortype()?), Vec::new());
    let ((width, height), colour) = first;
    let channels = match colour {
        ColorType::Gray(8..) => 1,
        ColorType::GrayA(8..) => 2,
        ColorType::RGB(8..) => 3,
        ColorType::RGBA(8..) => 4,
        other => return Err(unsupported(format_args!("a TIFF of the kind {other:?}"))),
    };
    let shape = checked_shape(channels, width as usize, height as usize, file_bytes)?;
    for page in 1.. {
        checked_count(&[shape.count, page])?;
        if (decoder.dimensions()?, decoder.colortype()?) != first {
            return Err(Problem(format!(
                "page {page} differs from the first in size or colour; save pages of one kind"
            )));
        }
        let mut buffer = DecodingResult::U8(Vec::new());
        let planes = decoder.read_image_to_buffer(&mut buffer)?.planes;
        let number = match buffer {
            DecodingResult::U8(_) => Number::U8,
            DecodingResult::I8(_) => Number::I8,
            DecodingResult::U16(_) => Number::U16,
            DecodingResult::I16(_) => Number::I16,
            DecodingResult::U32(_) => Number::U32,
            DecodingResult::I32(_) => Number::I32,
            DecodingResult::U64(_) => Number::U64,
            DecodingResult::I64(_) => Number::I64,
            DecodingResult::F32(_) => Number::F32,
            DecodingResult::F64(_) => Number::F64,
            DecodingResult::F16(_) => return Err(unsupported("16-bit floating point")),
        };
        let read = shape.read(buffer.as_buffer(0).as_bytes(), number, cfg!(target_endian = "big"))?;
        values.extend(interleaved(&read, planes));
        if !decoder.more_images() {
            break;
        }
        decoder.next_image()?;
    }
    Ok(shape.scan(Grid::new([shape.size[0], shape.size[1], values.len() / shape.count]), values))
}

/// Values that were stored a plane after another, pixel by pixel.
pub(super) fn interleaved(values: &[f32], planes: usize) -> impl Iterator<Item = f32> {
    let pixels = values.len() / planes.max(1);
    (0..pixels).flat_map(move |pixel| (0..planes).map(move |plane| values[plane * pixels + pixel]))
}
