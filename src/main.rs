//! The `kinefold` command: arguments and wiring, a file for each subcommand.

mod train;

use std::process::ExitCode;

use clap::Parser;

/// Full-body pose, joint angles and activity from a few worn inertial sensors. Not a certified medical device.
#[derive(Parser)]
#[command(version)]
enum Command {
    Train(train::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Train(arguments) => train::run(arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
