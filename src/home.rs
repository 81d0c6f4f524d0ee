//! `kinefold home`: the patient's page.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use kinefold_clinic::link::Code;
use kinefold_clinic::{Home, Loopback, Wearer};

use crate::ending;

/// Lead a patient through their exercises, record them, and send them to the clinic
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kinefold home
  kinefold home --clinic clinic.example:8443 --code 7H2K-9QWD-3M8X-5TNB-C4RF-6YGZ")]
pub struct Arguments {
    /// The folder for the kit, the plan and the recordings [default: kinefold in your user's data folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Pair with the clinic at this address first; the page can do that too
    #[arg(long, value_name = "ADDRESS", requires = "code")]
    clinic: Option<String>,
    /// The pairing code that the clinic gave
    #[arg(long, value_name = "CODE", requires = "clinic")]
    code: Option<Code>,
    /// The page's port on 127.0.0.1; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 7420)]
    port: u16,
    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,
    /// Look for sensors only at these serial ports, or the word bluetooth [default: every USB port, and Bluetooth]
    #[arg(long, value_name = "PORT", num_args = 1..)]
    scan: Vec<String>,
    /// Stop after this many seconds [default: on Ctrl-C]
    #[arg(long, value_name = "S", value_parser = ending::seconds)]
    seconds: Option<Duration>,
}

#[tokio::main]
pub async fn run(arguments: Arguments) -> Result<()> {
    let folder = arguments.data.or_else(|| Some(dirs::data_local_dir()?.join("kinefold")));
    let home = Home::open(
        &folder.context("this user has no data folder; choose one with --data")?,
        Wearer::Real(arguments.scan),
    )?;
    let port = Loopback::bind(arguments.port).await?;
    if let Some((address, code)) = arguments.clinic.zip(arguments.code) {
        home.pair(&address, &code).await?;
    }
    eprintln!("Your page is at {} (Ctrl-C ends it)", port.url());
    if !arguments.no_open {
        open_page(&port.url());
    }
    home.run(port, ending::ended(arguments.seconds)).await;
    Ok(())
}

/// Opens a page in the user's browser, or says why not.
pub fn open_page(url: &str) {
    if let Err(error) = open::that_detached(url) {
        eprintln!("No browser could be opened ({error}).");
    }
}
