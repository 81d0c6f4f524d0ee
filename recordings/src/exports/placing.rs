//! Says where each device of an export was worn: by the kit, or by a name that plainly tells.

use std::path::Path;

use kinefold_models::{Kit, Placement};

use super::{Device, name_of};
use crate::error::quoted;
use crate::format::words;
use crate::{Error, Result};

/// A sensor "on the wrist" or "on the ankle" is strapped just above that joint.
const PARTS: [(Placement, &[&str]); 9] = [
    (Placement::Head, &["head", "forehead"]),
    (Placement::Chest, &["chest", "sternum", "torso", "thorax", "trunk", "uppertorso"]),
    (Placement::Pelvis, &["pelvis", "lumbar", "sacrum", "waist", "hips"]),
    (Placement::UpperArmL, &["upperarm", "uparm", "humerus"]),
    (Placement::ForearmL, &["forearm", "lowerarm", "lowarm", "radius", "ulna", "wrist"]),
    (Placement::HandL, &["hand"]),
    (Placement::ThighL, &["thigh", "upperleg", "upleg", "femur"]),
    (Placement::ShankL, &["shank", "lowerleg", "lowleg", "tibia", "shin", "calf", "ankle"]),
    (Placement::FootL, &["foot", "calcn"]),
];
const FILLERS: [&str; 7] = ["imu", "sensor", "udp", "tcp", "usb", "serial", "bluetooth"];

/// The placement that a name spells out, apart from numbers and ids: `LFemur`, `Left Lower Leg`, `tibia_l_imu`.
pub(crate) fn plain_placement(name: &str) -> Option<Placement> {
    // The MVN suit names its chest sensor after a vertebra.
    if name == "T8" {
        return Some(Placement::Chest);
    }
    let is_telling = |word: &String| !word.contains(|c: char| c.is_ascii_digit()) && !FILLERS.contains(&word.as_str());
    let name: String = words(name).into_iter().filter(is_telling).collect();
    PARTS.iter().flat_map(|(left, parts)| parts.iter().map(move |part| (*left, part))).find_map(|(left, part)| {
        match (left.is_left(), name.strip_prefix(part).or(name.strip_suffix(part))?) {
            (false, "") | (true, "l" | "left") => Some(left),
            (true, "r" | "right") => Some(left.mirrored()),
            _ => None,
        }
    })
}

/// The devices to read, in the order of their placements.
pub(super) fn place(path: &Path, devices: Vec<Device>, kit: Option<&Kit>) -> Result<Vec<(Placement, Device)>> {
    let placements = match kit {
        Some(kit) => by_kit(&devices, kit),
        None => by_name(&devices),
    };
    let placements = placements.map_err(|problem| Error::in_file(path, problem))?;
    let left_out: Vec<&Device> = devices.iter().zip(&placements).filter(|(_, at)| at.is_none()).map(|d| d.0).collect();
    if !left_out.is_empty() {
        tracing::warn!("{}: left out, since the kit does not name them: {}", path.display(), list(left_out));
    }
    let mut placed: Vec<_> = placements.into_iter().zip(devices).filter_map(|(at, own)| Some((at?, own))).collect();
    placed.sort_by_key(|(placement, _)| *placement);
    Ok(placed)
}

type Placing = std::result::Result<Vec<Option<Placement>>, String>;

fn by_name(devices: &[Device]) -> Placing {
    let plain = |device: &Device| device.names.iter().find_map(|name| plain_placement(name));
    let placements: Vec<_> = devices.iter().map(plain).collect();
    if placements.iter().enumerate().all(|(at, own)| own.is_some() && !placements[..at].contains(own)) {
        return Ok(placements);
    }
    let mut rows: Vec<String> = Vec::new();
    for (device, placement) in devices.iter().zip(placements) {
        let row = format!("{},{}", placement.map_or("?", Placement::name), device.names[0].escape_debug());
        if !rows.contains(&row) {
            rows.push(row);
        }
    }
    Err(format!(
        "the names do not say where each device was worn. Save this as kit.csv, give each row its own placement or \
         delete it, and pass --kit kit.csv (in a study, fill the kit column):\n\nplacement,id\n{}\n\nPlacements: {}",
        rows.join("\n"),
        Placement::ALL.map(Placement::name).join(", ")
    ))
}

fn by_kit(devices: &[Device], kit: &Kit) -> Placing {
    let mut placements = vec![None; devices.len()];
    let mut absent = Vec::new();
    for entry in &kit.entries {
        let id = quoted(&entry.address);
        match matches(devices, &entry.address)[..] {
            [] => absent.push(id),
            [at] => {
                if let Some(other) = placements[at].replace(entry.placement) {
                    return Err(format!("the kit puts {id} at both {other} and {}; correct it", entry.placement));
                }
            }
            [first, second, ..] => {
                let [first, second] = [first, second].map(|at| match &devices[at] {
                    device if devices[first].path == devices[second].path => device.names[0].clone(),
                    device => name_of(&device.path),
                });
                return Err(format!(
                    "the kit's {id} could be {first} or {second}; give each recording its own folder, or put whole \
                     names in the kit"
                ));
            }
        }
    }
    // One file of a set may be read with the whole set's kit.
    if absent.is_empty() || placements.len() == 1 && placements[0].is_some() {
        return Ok(placements);
    }
    Err(format!("the kit names {}, but the devices here are {}; correct the kit", absent.join(", "), list(devices)))
}

/// The devices with this name, or failing that with these words in a name.
fn matches(devices: &[Device], id: &str) -> Vec<usize> {
    // Spreadsheets drop leading zeros, and a Bluetooth address may be written with or without colons.
    let key = |words: &[String]| words.concat().trim_start_matches('0').to_owned();
    let wanted = key(&words(id.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(id)));
    let having = |fits: &dyn Fn(&[String]) -> bool| -> Vec<usize> {
        (0..devices.len()).filter(|&at| devices[at].names.iter().any(|name| fits(&words(name)))).collect()
    };
    let whole = having(&|name| key(name) == wanted);
    if !whole.is_empty() || wanted.is_empty() {
        return whole;
    }
    having(&|name| (1..=name.len().min(8)).any(|count| name.windows(count).any(|run| key(run) == wanted)))
}

fn list<'a>(devices: impl IntoIterator<Item = &'a Device>) -> String {
    let mut names: Vec<String> = devices.into_iter().map(|device| device.names[0].escape_debug().to_string()).collect();
    names.sort();
    names.dedup();
    names.join(", ")
}
