//! OpenSense's `myIMUMappings.xml`, as a kit.

use std::path::Path;

use kinefold_models::{Kit, KitEntry};

use crate::error::quoted;
use crate::exports::plain_placement;
use crate::xml::{Step, walk};
use crate::{Error, Result};

pub(crate) fn read_mappings(path: &Path) -> Result<Kit> {
    let (mut kit, mut id) = (Kit::default(), None);
    walk(path, |step| {
        match step {
            Step::Open("ExperimentalSensor", attribute) => id = attribute("name"),
            Step::Close("name_in_model", name) => {
                let placement = plain_placement(name)
                    .filter(|&placement| kit.entries.iter().all(|other| other.placement != placement))
                    .ok_or_else(|| format!("{} names no placement of its own; rename or remove it", quoted(name)))?;
                let address = id.take().ok_or_else(|| format!("the sensor at {placement} has no name; give its id"))?;
                kit.entries.push(KitEntry { placement, device: None, address });
            }
            _ => {}
        }
        Ok(())
    })?;
    if kit.entries.is_empty() {
        return Err(Error::in_file(path, "it has no ExperimentalSensor; give OpenSense's mappings or a kit table"));
    }
    Ok(kit)
}
