//! The distances between scans, which are costly and so are kept from one run to the next.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use kinefold_recordings::Sealed;
use rayon::prelude::*;

use super::cohort::Member;
use super::deformation::{Field, Pyramid};
use crate::collection::SAVED_DISTANCES;
use crate::{Error, Outputs, Progress, Result};

/// Its version stands for the registration too: a change there needs a new one.
const FILE: Sealed = Sealed {
    magic: b"\x89KFD\r\n\x1a\n",
    version: 1,
    most_mib: 1024,
    name: "a file of distances",
    remedy: "remove it, or choose another --output",
};
/// The most work that an interruption loses, beyond a batch.
const SAVE_EVERY: Duration = Duration::from_secs(3);
const PAIRS_A_THREAD: usize = 16;

/// The mean of the sizes of the deformations each way, over all views.
pub(super) fn distance(a: &Member, b: &Member) -> f32 {
    let one_way = |fixed: &[Pyramid], moving: &[Pyramid]| {
        let energy: f32 = fixed.iter().zip(moving).map(|(fixed, moving)| Field::between(fixed, moving).energy()).sum();
        (energy / fixed.len() as f32).sqrt()
    };
    one_way(&a.views, &b.views).midpoint(one_way(&b.views, &a.views))
}

/// Distances by the checksums of their scans, and where they are saved.
pub(super) struct Distances<'a> {
    known: BTreeMap<(u64, u64), f32>,
    folder: &'a Path,
    inputs: &'a [&'a Path],
    /// How many pairs this run has registered.
    pub registered: usize,
}

impl<'a> Distances<'a> {
    /// Takes up what an earlier run left in `folder`, which must not be one of the `inputs`.
    pub fn open(folder: &'a Path, inputs: &'a [&'a Path]) -> Result<Self> {
        let path = folder.join(SAVED_DISTANCES);
        let is_sound = |known: &BTreeMap<_, f32>| known.values().all(|distance| (0.0..f32::MAX).contains(distance));
        let known = if path.exists() { FILE.read(&path, is_sound)? } else { BTreeMap::new() };
        Ok(Self { known, folder, inputs, registered: 0 })
    }

    /// The distance of each pair of `members`. Those that are not yet known are registered and saved.
    pub fn measure(&mut self, members: &[Member], pairs: &[(usize, usize)], progress: Progress) -> Result<Vec<f32>> {
        let key = |&(a, b): &(usize, usize)| {
            let (a, b) = (members[a].checksum, members[b].checksum);
            (a.min(b), a.max(b))
        };
        let open: Vec<_> = pairs.iter().filter(|pair| !self.known.contains_key(&key(pair))).collect();
        let (mut done, mut saved) = (pairs.len() - open.len(), None);
        for batch in open.chunks(PAIRS_A_THREAD * rayon::current_num_threads()) {
            progress("Registering near pairs", done, pairs.len());
            self.known
                .par_extend(batch.par_iter().map(|pair| (key(pair), distance(&members[pair.0], &members[pair.1]))));
            done += batch.len();
            // The first batch is saved at once, so that a folder that cannot be written is found before the wait.
            if done == pairs.len() || saved.is_none_or(|saved: Instant| saved.elapsed() > SAVE_EVERY) {
                self.save()?;
                saved = Some(Instant::now());
            }
        }
        self.registered += open.len();
        Ok(pairs.iter().map(|pair| self.known[&key(pair)]).collect())
    }

    fn save(&self) -> Result<()> {
        let full = || Error::in_file(&self.folder.join(SAVED_DISTANCES), format!("it is full; {}", FILE.remedy));
        let mut outputs = Outputs::default();
        outputs.add(SAVED_DISTANCES, FILE.to_bytes(&self.known).ok_or_else(full)?);
        outputs.write(self.folder, self.inputs)
    }
}
