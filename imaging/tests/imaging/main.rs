//! The input and the modes, on generated images and on public ones.
#![allow(clippy::unwrap_used)]

mod dicom;
mod endoscopy;
mod gate;
mod generated;
mod input;
mod population;
mod register;
mod slices;

use std::path::{Path, PathBuf};

/// A file of the public images, which are kept beside the checkout.
fn public(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/imaging").join(name)
}

/// Progress that nobody hears.
fn quiet(_: &str, _: usize, _: usize) {}

/// Checks that an outcome is an error with all of `phrases`.
fn refused<T>(outcome: kinefold_imaging::Result<T>, phrases: &[&str]) {
    let message = outcome.err().unwrap().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} in {message}");
}

/// A scratch folder.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path().join(name), bytes).unwrap();
        self.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }
}

/// Reads a file cut at every length, and with each byte changed, which may fail but must not panic.
fn survives_damage(name: &str, bytes: &[u8]) {
    let folder = Folder::new();
    let read =
        |bytes: &[u8]| kinefold_imaging::input::read(&folder.write(name, bytes)).map(|scan| scan.frame(0).grey());
    let whole = read(bytes).unwrap();
    for at in 0..bytes.len() {
        assert!(read(&bytes[..at]).ok().is_none_or(|cut| cut.values == whole.values), "{name} cut at {at}");
        for byte in [0, b'9', 0xff] {
            let _ = read(&[&bytes[..at], &[byte], &bytes[at + 1..]].concat());
        }
    }
}
