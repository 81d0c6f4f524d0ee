//! The kit table.
#![allow(clippy::unwrap_used)]

use kinefold_models::{Kit, KitEntry, Placement};
use kinefold_recordings::{read_kit, write_kit};

fn read(text: &str) -> Result<Kit, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_kit(file.path()).map_err(|error| error.to_string())
}

#[test]
fn a_kit_reads_the_same_as_written_or_typed() {
    let entry = |placement, device: Option<&str>, address: &str| KitEntry {
        placement,
        device: device.map(Into::into),
        address: address.into(),
    };
    let entries =
        vec![entry(Placement::Pelvis, Some("dot"), "D4:22:CD:00:00:01"), entry(Placement::ShankL, None, "007")];
    let (kit, folder) = (Kit { entries }, tempfile::tempdir().unwrap());
    write_kit(&folder.path().join("kit.csv"), &kit).unwrap();
    assert_eq!(read_kit(&folder.path().join("kit.csv")).unwrap(), kit);
    let typed = "\u{feff}My kit\r\nDevice ID;Placement;Device\r\nD4:22:CD:00:00:01;Pelvis;DOT\r\n\r\n007; Shank L\r\n";
    assert_eq!(read(typed).unwrap(), kit);
}

#[test]
fn a_bad_kit_names_its_cause() {
    for (rows, cause) in [
        ("", "no sensors"),
        ("tail,a", "not a known placement"),
        ("head,", "head has no sensor"),
        ("head,a\nhead,b", "line 3: head is listed twice"),
        ("head,a\nchest,a", "already worn at head"),
        ("head,a,2", "kit_format is 2"),
    ] {
        let error = read(&format!("placement,address,kit_format\n{rows}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
