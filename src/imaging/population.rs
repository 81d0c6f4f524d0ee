//! `kinefold imaging population`: a manifold of scans, and its link to clinical values.

use std::path::PathBuf;

use anyhow::Result;
use kinefold_imaging::population::{ClinicalColumns, Population, Study};

use super::{finish, with_steps};

/// Lay out a population's scans by their shape, and regress clinical columns on that
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kinefold imaging population brains --table clinical.csv --predict Age,MMSE --output atlas"
)]
pub struct Arguments {
    /// A folder with an aligned slice or volume for each subject, or with such a folder for each view
    scans: PathBuf,
    /// A row for each subject, with an identifier that its scan's name starts with
    #[arg(long, value_name = "CSV")]
    table: PathBuf,
    /// The columns of numbers to regress
    #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
    predict: Vec<String>,
    /// The folder for report.html, the tables and the reconstructions; a run that was stopped resumes from it
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// Further scans to place in the manifold and measure against it: a file, or a folder like the first
    #[arg(long, value_name = "SCANS")]
    new: Option<PathBuf>,
    /// The column of identifiers [default: one named id, subject or the like, else the first]
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The column of ages, which are controlled for [default: one named age]
    #[arg(long, value_name = "COLUMN")]
    age: Option<String>,
}

pub fn run(Arguments { scans, table, predict, output, new, id, age }: Arguments) -> Result<()> {
    let columns = ClinicalColumns { outcomes: &predict, id: id.as_deref(), age: age.as_deref() };
    let study = Study { scans: &scans, table: &table, columns, new: new.as_deref(), output: &output };
    let population = with_steps(|progress| Population::of(study, progress))?;
    finish(&population.outputs()?, &output, &study.inputs(), &population.summary())
}
