//! Files that keep a value for a later run, under a format version and a checksum.

use std::path::Path;

use kinefold_models::{ModelFileError, seal, unseal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model_file::read_whole;
use crate::{Error, Result};

/// One kind of such a file.
pub struct Sealed {
    /// The file's first bytes.
    pub magic: &'static [u8; 8],
    /// Raised whenever the content or its meaning changes.
    pub version: u32,
    /// The largest file that is read or made.
    pub most_mib: u64,
    /// What messages call it, such as `a saved embedding`.
    pub name: &'static str,
    /// What to do about a file of another kind.
    pub remedy: &'static str,
}

impl Sealed {
    /// Reads a file, and checks that its content `is_consistent`.
    pub fn read<T: DeserializeOwned>(&self, path: &Path, is_consistent: impl Fn(&T) -> bool) -> Result<T> {
        let content = unseal(self.magic, self.version, &read_whole(path, self.most_mib, self.remedy)?);
        let content = content.and_then(|content| Some(content).filter(is_consistent).ok_or(ModelFileError::Damaged));
        content.map_err(|problem| {
            let problem = match problem {
                ModelFileError::Foreign => format!("this is not {}; {}", self.name, self.remedy),
                ModelFileError::Version(_) => "a later kinefold saved it; update kinefold".into(),
                ModelFileError::Damaged => "it is cut short or damaged; copy it again, or make it anew".into(),
            };
            Error::in_file(path, problem)
        })
    }

    /// The bytes of a file; none if it would be too large to read back.
    pub fn to_bytes(&self, content: &impl Serialize) -> Option<Vec<u8>> {
        seal(self.magic, self.version, content).ok().filter(|bytes| bytes.len() as u64 <= self.most_mib << 20)
    }
}
