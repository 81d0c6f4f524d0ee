//! Acclaim's ASF skeletons and AMC motions.

use std::path::Path;

use kinefold_models::{Rotation, Vector};

use super::rig::{Bone, Channel, MAX_BONES, Rig, axis_named};
use super::words::Words;
use crate::error::quoted;
use crate::motion::MAX_FRAMES;
use crate::{Error, Result, text};

const METRES_PER_INCH: f64 = 0.0254;
const RADIANS_PER_DEGREE: f64 = std::f64::consts::PI / 180.0;

/// A bone as the ASF file describes it.
#[derive(Default)]
struct Described<'a> {
    name: &'a str,
    direction: Vector,
    length: f64,
    /// The axes of its channels, as turns about fixed axes in `axes_order`.
    axes_angles: Vector,
    axes_order: &'a str,
    dofs: Vec<&'a str>,
}

pub(crate) fn read_amc(path: &Path, skeleton: &Path, rate_hz: f64) -> Result<Rig> {
    let mut rig = read_asf(skeleton, rate_hz)?;
    let text = text::read(path)?;
    let mut words = Words::new(path, &text);
    let widths: Vec<usize> = rig.bones.iter().map(|bone| bone.moves.len() + bone.turns.len()).collect();
    let starts: Vec<usize> = widths.iter().scan(0, |sum, width| Some(std::mem::replace(sum, *sum + width))).collect();
    // Frames list their bones in the same order, so the bone that came next last time is tried first.
    let mut successors = vec![0; rig.bones.len()];
    let (mut bone, mut number) = (0, None);
    while let Some(word) = words.next() {
        if word.starts_with(':') {
            match word.to_ascii_lowercase().as_str() {
                ":degrees" => rig.radians_per_unit = RADIANS_PER_DEGREE,
                ":radians" => rig.radians_per_unit = 1.0,
                _ => _ = words.rest_of_line(),
            }
        } else if let Ok(next) = word.parse::<u32>() {
            check_last_frame(&rig, &words)?;
            if let Some(last) = number.replace(next).filter(|&last| last.checked_add(1) != Some(next)) {
                return Err(words.error(&format!("frame {next} follows frame {last}")));
            }
            if rig.frames().len() == MAX_FRAMES {
                return Err(words.error_with_remedy(&format!("a motion may have {MAX_FRAMES} frames"), "split it"));
            }
            rig.values.resize(rig.values.len() + rig.width, f64::NAN);
        } else {
            let frame = rig.values.len().checked_sub(rig.width).ok_or_else(|| words.unexpected(word, "frame 1"))?;
            let is_named = |&bone: &usize| rig.bones[bone].name.eq_ignore_ascii_case(word);
            let misfit = |cause: &str| {
                let cause = format!("the bone {} {cause} {}", quoted(word), skeleton.display());
                (cause, "name the skeleton that belongs to this motion")
            };
            let Some(found) = std::iter::once(successors[bone]).chain(0..widths.len()).find(is_named) else {
                let (cause, remedy) = misfit("is not in");
                return Err(words.error_with_remedy(&cause, remedy));
            };
            (successors[bone], bone) = (found, found);
            for value in &mut rig.values[frame + starts[bone]..][..widths[bone]] {
                *value = words.number()?;
            }
            if !words.at_line_end() {
                let (cause, remedy) = misfit("has more values than in");
                return Err(words.error_with_remedy(&cause, remedy));
            }
        }
    }
    check_last_frame(&rig, &words)?;
    if rig.values.is_empty() { Err(words.error("there are no frames")) } else { Ok(rig) }
}

fn check_last_frame(rig: &Rig, words: &Words) -> Result<()> {
    let missing = rig.frames().next_back().and_then(|frame| frame.iter().position(|value| value.is_nan()));
    let Some(column) = missing else { return Ok(()) };
    let bone = rig.bones.iter().find(|bone| bone.moves.iter().chain(&bone.turns).any(|own| own.column == column));
    Err(words.error(&format!("the frame that ends here lacks {}", quoted(bone.map_or("", |bone| &bone.name)))))
}

fn read_asf(path: &Path, rate_hz: f64) -> Result<Rig> {
    let text = text::read(path)?.to_lowercase();
    let mut words = Words::new(path, &text);
    let mut described = vec![Described { name: "root", ..Described::default() }];
    let mut links: Vec<(&str, &str)> = Vec::new();
    let (mut section, mut scale, mut radians_per_unit) = ("", 1.0, RADIANS_PER_DEGREE);
    while let Some(word) = words.next() {
        let last = described.len() - 1;
        match (section, word) {
            _ if word.starts_with(':') => section = word,
            (":units", "length") => scale = words.number()?,
            (":units", "angle") if words.word()?.starts_with("rad") => radians_per_unit = 1.0,
            (":root", "order") => described[0].dofs = std::iter::from_fn(|| words.next_on_line()).collect(),
            (":root", "axis") => described[0].axes_order = words.word()?,
            (":root", "orientation") => described[0].axes_angles = words.vector()?,
            (":bonedata", "begin") => described.push(Described::default()),
            (":bonedata", "name") => described[last].name = words.word()?,
            (":bonedata", "direction") => described[last].direction = words.vector()?,
            (":bonedata", "length") => described[last].length = words.number()?,
            (":bonedata", "axis") => {
                described[last].axes_angles = words.vector()?;
                described[last].axes_order = words.next_on_line().unwrap_or("xyz");
            }
            (":bonedata", "dof") => described[last].dofs = std::iter::from_fn(|| words.next_on_line()).collect(),
            (":hierarchy", parent) => links.extend(std::iter::from_fn(|| Some((parent, words.next_on_line()?)))),
            _ => {}
        }
        words.rest_of_line();
        if described.len().max(links.len()) > MAX_BONES {
            return Err(words.error(&format!("a skeleton may have {MAX_BONES} bones")));
        }
    }
    let failed = |cause: String| Error::in_file(path, format!("{cause}; check that this is a whole ASF skeleton"));
    let (bones, width) = assemble(&described, links, radians_per_unit).map_err(failed)?;
    if width == 0 || bones.len() < 3 || scale <= 0.0 {
        return Err(failed("it lacks a hierarchy of moving bones or a positive unit of length".into()));
    }
    let metres_per_unit = Some(METRES_PER_INCH / scale);
    Ok(Rig { bones, values: Vec::new(), width, radians_per_unit, metres_per_unit, rate_hz })
}

/// Orders the bones from the root outward, and returns them with the number of channels.
fn assemble<'a>(
    described: &'a [Described<'a>],
    mut links: Vec<(&str, &str)>,
    radians_per_unit: f64,
) -> std::result::Result<(Vec<Bone>, usize), String> {
    let (mut bones, mut width) = (Vec::new(), 0);
    let mut waiting = vec![(&described[0], None, Vector::zeros())];
    while let Some((own, parent, offset)) = waiting.pop() {
        let mut bone = Bone { name: own.name.into(), parent, offset, ..Bone::default() };
        let axes = own.axes_order.bytes().filter_map(axis_named).fold(Rotation::identity(), |earlier, axis| {
            Rotation::from_scaled_axis(axis * axis.dot(&own.axes_angles) * radians_per_unit) * earlier
        });
        for dof in &own.dofs {
            match (dof.as_bytes(), dof.bytes().last().and_then(axis_named)) {
                ([b't', _], Some(axis)) if parent.is_none() => bone.moves.push(Channel { axis, column: width }),
                // Turns are about fixed axes, so each later one multiplies from the left.
                ([b'r', _], Some(axis)) => bone.turns.insert(0, Channel { axis: axes * axis, column: width }),
                _ => return Err(format!("the channel {} of {} is not supported", quoted(dof), quoted(own.name))),
            }
            width += 1;
        }
        bone.hinge = if let [only] = bone.turns[..] { Some(only.axis) } else { None };
        let (index, reach, before) = (Some(bones.len()), own.direction * own.length, waiting.len());
        bones.push(bone);
        // Taking each link out as it is used keeps a circular hierarchy from looping.
        for (_, child) in links.extract_if(.., |(parent, _)| *parent == own.name) {
            let child =
                described.iter().find(|bone| bone.name == child).ok_or(format!("{} has no data", quoted(child)))?;
            waiting.push((child, index, reach));
        }
        if waiting.len() == before {
            bones.push(Bone { parent: index, offset: reach, ..Bone::default() });
        }
    }
    Ok((bones, width))
}
