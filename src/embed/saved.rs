//! The `.kfe` file: a fitted embedding, and how its input was read.

use std::path::Path;

use anyhow::{Context, Result, bail};
use kinefold_manifold::Fitted;
use kinefold_recordings::Sealed;
use serde::{Deserialize, Serialize};

const FILE: Sealed = Sealed {
    magic: b"\x89KFE\r\n\x1a\n",
    version: 1,
    most_mib: 4096,
    name: "a saved embedding",
    remedy: "give a file that `kinefold embed --save` wrote",
};

#[derive(Serialize, Deserialize)]
pub struct Saved {
    /// What was subtracted from each column.
    pub origin: Vec<f64>,
    /// The columns' names, if they had any.
    pub names: Vec<String>,
    pub fitted: Fitted,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(FILE.read(path, |_| true)?)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let limit = || format!("a saved embedding is under {} MiB; fit a sample of the rows", FILE.most_mib);
        FILE.to_bytes(self).with_context(limit)
    }

    /// Refuses columns that are named, but not as the fitted ones were.
    pub fn check_names(&self, names: &[String]) -> Result<()> {
        match names.iter().zip(&self.names).find(|(given, fitted)| given != fitted) {
            Some((given, fitted)) => {
                bail!("it has {given} where the fit had {fitted}; give the same columns in the same order")
            }
            None => Ok(()),
        }
    }
}
