//! `kinefold sensors`: find sensors, say which is worn where, and read them.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use kinefold_models::{Kit, Placement, Placements};
use kinefold_pipeline::Error;
use kinefold_recordings::{AtomicFile, read_kit, write_kit, write_sensor_table};
use kinefold_sensors::{Assignment, Layout, Sensors, Source, scan};
use tokio::runtime::Runtime;

use crate::ending;
use crate::files::refuse_overwriting;

/// Find sensors, assign them to limbs, and read them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold sensors scan")]
pub struct Arguments {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// List the sensors that are plugged in or nearby, as DEVICE:ADDRESS
    #[command(after_help = "Examples:\n  kinefold sensors scan\n  kinefold sensors scan /dev/ttyUSB0 bluetooth")]
    Scan(Places),
    /// Say where each sensor is worn by shaking it, and save the kit
    #[command(after_help = "Example:\n  kinefold sensors assign --layout knee-and-gait --output kit.csv")]
    Assign(Assign),
    /// Save what the sensors read as a sensor table
    #[command(after_help = "Example:\n  kinefold sensors read --kit kit.csv --seconds 10 --output sensors.csv")]
    Read(Read),
}

#[derive(clap::Args)]
struct Places {
    /// Serial ports to look at, or the word bluetooth [default: every USB serial port, and Bluetooth]
    #[arg(value_name = "PORT")]
    places: Vec<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("worn").required(true))]
struct Assign {
    /// A named set of placements
    #[arg(long, group = "worn", value_parser = PossibleValuesParser::new(Layout::ALL.map(|layout| layout.name)))]
    layout: Option<String>,
    /// Any other set, such as thigh_l,shank_l
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', group = "worn")]
    placements: Vec<Placement>,
    /// Where the kit goes
    #[arg(long, value_name = "KIT.csv")]
    output: PathBuf,
    #[command(flatten)]
    places: Places,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true))]
struct Read {
    /// A sensor as PLACEMENT=DEVICE:ADDRESS, such as shank_l=witmotion:/dev/ttyUSB0
    #[arg(long, value_name = "SOURCE", num_args = 1.., group = "source")]
    sensor: Vec<String>,
    /// The sensors of a saved kit
    #[arg(long, value_name = "KIT.csv", group = "source")]
    kit: Option<PathBuf>,
    /// Stop after this many seconds [default: on Ctrl-C]
    #[arg(long, value_name = "S", value_parser = ending::seconds)]
    seconds: Option<Duration>,
    /// Where the sensor table goes
    #[arg(long, value_name = "SENSORS.csv")]
    output: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let runtime = Runtime::new()?;
    let _inside = runtime.enter();
    match arguments.job {
        Job::Scan(places) => runtime.block_on(list(&places)),
        Job::Assign(arguments) => runtime.block_on(assign(arguments)),
        Job::Read(arguments) => read(&arguments, &runtime),
    }
}

/// The live sensors that `--kit` and `--sensor` name.
pub fn sources(kit: Option<&Path>, texts: &[String]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    if let Some(path) = kit {
        let listed: Result<_, _> = read_kit(path)?.entries.iter().map(Source::try_from).collect();
        sources = listed.with_context(|| format!("cannot use the kit {}", path.display()))?;
    }
    for text in texts {
        sources.push(text.parse().with_context(|| format!("cannot use --sensor {text}"))?);
    }
    Ok(sources)
}

async fn list(Places { places }: &Places) -> Result<()> {
    let findings = scan(places).await;
    for finding in &findings {
        if finding.outcome.is_ok() { println!("{finding}") } else { eprintln!("{finding}") }
    }
    if findings.iter().all(|finding| finding.outcome.is_err()) {
        eprintln!("No sensor was found. Switch each on, plug it in or bring it near, and close its maker's app.");
    }
    Ok(())
}

async fn assign(Assign { layout, placements, output, places }: Assign) -> Result<()> {
    let named = Layout::ALL.into_iter().find(|named| Some(named.name) == layout.as_deref());
    let placements = named.map_or(placements, |named| named.placements.into());
    ensure!(Placements::from_iter(placements.clone()).len() == placements.len(), "name each placement only once");
    // Nobody should shake six sensors to learn that the kit cannot be saved.
    drop(AtomicFile::create(&output)?);
    eprintln!("Looking for sensors...");
    let findings = scan(&places.places).await;
    findings.iter().for_each(|finding| eprintln!("  {finding}"));
    let (found, needed) = (findings.iter().filter(|finding| finding.outcome.is_ok()).count(), placements.len());
    ensure!(found >= needed, "the kit needs {needed} sensors, but the scan found {found}; switch on the others");
    let mut assignment = Assignment::start(&findings)?;
    let kit = tokio::select! {
        kit = ask_in_turn(&mut assignment, &placements, found) => kit,
        () = ending::ended(None) => Err(anyhow::anyhow!("interrupted, so no kit was saved")),
    };
    assignment.finish().await;
    write_kit(&output, &kit?)?;
    eprintln!("Saved. Track with: kinefold track --kit {}", output.display());
    Ok(())
}

async fn ask_in_turn(assignment: &mut Assignment, placements: &[Placement], found: usize) -> Result<Kit> {
    let failed = assignment.ready().await;
    if found - failed.len() < placements.len() {
        bail!("nothing comes from {}; switch each off and on, and close its maker's app", failed.join(", "));
    }
    eprintln!("Lay the sensors down. Shake each one for two seconds when asked, and then strap it on.");
    let mut kit = Kit::default();
    for &placement in placements {
        eprintln!("Shake the sensor for {placement}.");
        let entry = assignment.shaken(placement).await.context("the sensors stopped; try again")?;
        eprintln!("  {placement} is {}", entry.address);
        kit.entries.push(entry);
    }
    Ok(kit)
}

fn read(arguments: &Read, runtime: &Runtime) -> Result<()> {
    refuse_overwriting(&arguments.output, "the kit", &arguments.kit)?;
    let mut sensors = Sensors::start(sources(arguments.kit.as_deref(), &arguments.sensor)?)?;
    let (board, mut end) = (sensors.board(), pin!(ending::ended(arguments.seconds)));
    let mut counts = [0_u64; Placement::COUNT];
    let samples = std::iter::from_fn(|| runtime.block_on(sensors.next_until(end.as_mut())));
    let mut samples = samples.inspect(|sample| counts[sample.placement.index()] += 1).peekable();
    let written = samples.peek().is_some().then(|| write_sensor_table(&arguments.output, samples));
    runtime.block_on(sensors.finish());
    written.ok_or_else(|| Error::NothingHeard(board.borrow().clone()))??;
    for status in board.borrow().iter() {
        eprintln!("{} samples: {status}", counts[status.placement.index()]);
    }
    Ok(())
}
