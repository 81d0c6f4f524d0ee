//! Finding each scan's row in the clinical table.

use std::collections::HashMap;
use std::path::Path;

use kinefold_recordings::Subject;

use super::cohort::Files;
use crate::collection::{file_name, key};
use crate::{Error, Result};

/// The row of each scan: that with the longest identifier which is its name, or the start of it up to a mark such as
/// `_` or `.`. Most scans must have one.
pub(super) fn rows_of(scans: &[Files], subjects: &[Subject], table: &Path) -> Result<Vec<Option<Subject>>> {
    let mut named: HashMap<String, Vec<&Subject>> = HashMap::new();
    subjects.iter().for_each(|subject| named.entry(key(&subject.id)).or_default().push(subject));
    let (mut rows, mut scan_of_line) = (Vec::new(), HashMap::new());
    for files in scans {
        let name = file_name(&files[0]);
        let lower = key(&name);
        let marks = lower.rmatch_indices(|letter: char| !letter.is_alphanumeric()).map(|(at, _)| at);
        let found = [lower.len()].into_iter().chain(marks).find_map(|end| named.get(&lower[..end]));
        let row = match found.map_or(&[][..], Vec::as_slice) {
            [] => None,
            [row] => Some(*row),
            [first, second, ..] => {
                let problem = format!("line {} has the identifier {:?} too; keep one row a scan", first.line, first.id);
                return Err(Error::on_line(table, second.line, problem));
            }
        };
        if let Some((row, other)) = row.and_then(|row| Some((row, scan_of_line.insert(row.line, name.clone())?))) {
            let remedy = "keep one scan a subject, or name the right column with --id";
            return Err(Error::on_line(
                table,
                row.line,
                format!("{:?} fits both {other} and {name}; {remedy}", row.id),
            ));
        }
        rows.push(row.cloned());
    }
    match rows.iter().position(Option::is_none) {
        Some(lone) if 2 * scan_of_line.len() <= scans.len() => {
            let problem = format!(
                "{} of the {} scans have a row: its identifiers are such as {:?}, and {} has none; start each \
                 scan's name with its identifier, or name their column with --id",
                scan_of_line.len(),
                scans.len(),
                subjects[0].id,
                file_name(&scans[lone][0])
            );
            Err(Error::in_file(table, problem))
        }
        _ => Ok(rows),
    }
}
