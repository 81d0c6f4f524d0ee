//! The `kinefold` command: arguments and wiring, a file for each subcommand.

mod clinic;
mod completions;
mod convert;
mod demo;
mod embed;
mod ending;
mod evaluate;
mod files;
mod home;
mod imaging;
mod preparation;
mod progress;
mod report;
mod sensors;
mod track;
mod train;

use std::process::ExitCode;

use clap::Parser;

/// Full-body pose, joint angles and activity from a few worn inertial sensors. Not a certified medical device.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  kinefold demo")]
enum Command {
    Demo(demo::Arguments),
    Train(train::Arguments),
    Track(track::Arguments),
    Evaluate(evaluate::Arguments),
    Home(home::Arguments),
    Clinic(clinic::Arguments),
    Report(report::Arguments),
    Convert(convert::Arguments),
    Sensors(sensors::Arguments),
    Imaging(imaging::Arguments),
    Embed(embed::Arguments),
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    let outcome = match Command::parse() {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Embed(arguments) => embed::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
        Command::Train(arguments) => train::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(arguments),
        Command::Home(arguments) => home::run(arguments),
        Command::Clinic(arguments) => clinic::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Convert(arguments) => convert::run(arguments),
        Command::Track(arguments) => track::run(arguments),
        Command::Imaging(arguments) => imaging::run(arguments),
        Command::Sensors(arguments) => sensors::run(arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
