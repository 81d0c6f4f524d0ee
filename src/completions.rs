//! `kinefold completions`: a script that teaches a shell the commands and options.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinefold completions bash > ~/.local/share/bash-completion/completions/kinefold")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: Arguments) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Command::command(), "kinefold", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
