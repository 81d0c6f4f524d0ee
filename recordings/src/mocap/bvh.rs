//! Reading Biovision hierarchy files.

use std::path::Path;

use super::rig::{Bone, Channel, MAX_BONES, Rig, axis_named};
use super::words::Words;
use crate::motion::MAX_FRAMES;
use crate::{Result, text};

pub(crate) fn read_bvh(path: &Path) -> Result<Rig> {
    let text = text::read(path)?;
    let mut words = Words::new(path, &text);
    let (bones, width) = read_hierarchy(&mut words)?;
    let count = header_value(&mut words, "frames").and_then(|word| words.parse(word))? as usize;
    if !(1..=MAX_FRAMES).contains(&count) || width == 0 {
        return Err(words.error(&format!("a motion needs channels and 1 to {MAX_FRAMES} frames")));
    }
    let frame_time = header_value(&mut words, "frame time")?;
    let rate_hz = rate_hz(words.parse(frame_time)?, frame_time);

    let mut values = Vec::new();
    while let Some(first) = words.next() {
        values.push(words.parse(first)?);
        for _ in 1..width {
            values.push(words.number()?);
        }
        if !words.at_line_end() {
            return Err(words.error(&format!("the line has more numbers than the {width} channels")));
        }
    }
    if values.len() != count * width {
        return Err(words.error(&format!("the header promises {count} frames but there are {}", values.len() / width)));
    }
    let mut rig = Rig { bones, values, width, radians_per_unit: 1_f64.to_radians(), metres_per_unit: None, rate_hz };
    settle_offsets(&mut rig);
    Ok(rig)
}

/// Reads up to and including `MOTION`, and returns the bones with the number of channels.
fn read_hierarchy(words: &mut Words) -> Result<(Vec<Bone>, usize)> {
    words.expect("HIERARCHY")?;
    let (mut bones, mut width): (Vec<Bone>, usize) = (Vec::new(), 0);
    let mut open = None;
    loop {
        let word = words.word()?;
        match (word.to_ascii_lowercase().as_str(), open) {
            ("root", None) if !bones.is_empty() => {
                return Err(words.error_with_remedy("there is a second skeleton", "export one person to a file"));
            }
            (kind @ "root", None) | (kind @ ("joint" | "end"), Some(_)) => {
                if bones.len() == MAX_BONES {
                    return Err(words.error(&format!("a skeleton may have {MAX_BONES} bones")));
                }
                let mut name = Vec::new();
                while let Some(part) = Some(words.word()?).filter(|&part| part != "{") {
                    name.push(part);
                }
                let name = if kind == "end" { String::new() } else { name.join(" ") };
                bones.push(Bone { name, parent: open.replace(bones.len()), ..Bone::default() });
            }
            ("offset", Some(bone)) => bones[bone].offset = words.vector()?,
            ("channels", Some(bone)) => {
                for _ in 0..words.number()? as usize {
                    let name = words.word()?.to_ascii_lowercase();
                    let (channels, axis) = match (name.get(1..), name.bytes().next().and_then(axis_named)) {
                        (Some("position"), Some(axis)) => (&mut bones[bone].moves, axis),
                        (Some("rotation"), Some(axis)) => (&mut bones[bone].turns, axis),
                        _ => return Err(words.unexpected(&name, "a position or rotation channel")),
                    };
                    channels.push(Channel { axis, column: width });
                    width += 1;
                }
            }
            ("}", Some(bone)) => open = bones[bone].parent,
            ("motion", None) => return Ok((bones, width)),
            _ => return Err(words.unexpected(word, "a BVH keyword")),
        }
    }
}

/// The value on a line such as `Frame Time: 0.01`.
fn header_value<'a>(words: &mut Words<'a>, key: &str) -> Result<&'a str> {
    let mut word = words.word()?;
    let mut typed = Vec::new();
    while !word.contains(':') && typed.len() < 2 {
        typed.push(word);
        word = words.word()?;
    }
    let (last, value) = word.split_once(':').unwrap_or((word, ""));
    typed.push(last);
    if !typed.join(" ").trim().eq_ignore_ascii_case(key) {
        return Err(words.unexpected(&typed.join(" "), key));
    }
    if value.is_empty() { words.word() } else { Ok(value) }
}

/// `0.0333` means 30 Hz: taken as written, it would drift from the sensors' clock by a frame every half minute.
fn rate_hz(frame_time_s: f64, written: &str) -> f64 {
    let decimals = written.split_once(['.', ',']).map_or(0, |(_, tail)| tail.len().min(15));
    let misses_s = |rate_hz: f64| (1.0 / rate_hz - frame_time_s).abs();
    let whole = (1.0 / frame_time_s).round();
    [whole, (whole / 10.0).round() * 10.0]
        .into_iter()
        .rfind(|&rate_hz| decimals > 3 && misses_s(rate_hz) < 0.7 * 0.1_f64.powi(decimals as i32))
        .filter(|_| misses_s(whole) > 1e-12)
        .unwrap_or(1.0 / frame_time_s)
}

/// Below the root, some exporters' position channels replace a joint's offset and others add to it. Makes them all
/// replace it.
fn settle_offsets(rig: &mut Rig) {
    for bone in rig.bones.iter_mut().skip(1) {
        let first: kinefold_models::Vector = bone.moves.iter().map(|own| own.axis * rig.values[own.column]).sum();
        if first.norm() < 0.5 * bone.offset.norm() {
            for Channel { axis, column } in &bone.moves {
                rig.values
                    .iter_mut()
                    .skip(*column)
                    .step_by(rig.width)
                    .for_each(|value| *value += axis.dot(&bone.offset));
            }
        }
    }
}
