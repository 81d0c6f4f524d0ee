//! The `.kfe` file: a fitted embedding, and how its input was read.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use kinefold_manifold::Fitted;
use kinefold_models::{ModelFileError, seal, unseal};
use kinefold_recordings::read_whole;
use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"\x89KFE\r\n\x1a\n";
const VERSION: u32 = 1;
const MOST_MIB: u64 = 4096;
const REMEDY: &str = "give a file that `kinefold embed --save` wrote";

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
        unseal(MAGIC, VERSION, &read_whole(path, MOST_MIB, REMEDY)?).map_err(|problem| match problem {
            ModelFileError::Foreign => anyhow!("{}: this is not a saved embedding; {REMEDY}", path.display()),
            ModelFileError::Version(_) => anyhow!("{}: a later kinefold saved it; update kinefold", path.display()),
            ModelFileError::Damaged => anyhow!("{}: it is cut short or damaged; copy or save it again", path.display()),
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = seal(MAGIC, VERSION, self)?;
        ensure!(
            bytes.len() as u64 <= MOST_MIB << 20,
            "a saved embedding is under {MOST_MIB} MiB; fit a sample of the rows"
        );
        Ok(bytes)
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
