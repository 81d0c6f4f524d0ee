//! Times `kinefold report` on simulated sessions of a minute to eight hours. `docs/speed.md` has the figures.
//!
//! A folder given as the argument keeps the sessions and the last report.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use kinefold_models::{Estimate, Placements, Repetition, Sample};
use kinefold_recordings::{SessionReader, SessionWriter, write_sensor_table};
use kinefold_trainer::{generated, virtual_samples};

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let folder =
        std::env::args().nth(1).filter(|word| !word.starts_with('-')).map_or(scratch.path().into(), PathBuf::from);
    let run = |arguments: &str| {
        let start = Instant::now();
        let output = Command::new(env!("CARGO_BIN_EXE_kinefold"))
            .args(arguments.split(' '))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        start.elapsed().as_secs_f64()
    };
    run("demo --write-study study");
    run("train study/study.csv --output model.kfm");
    write_sensor_table(
        &folder.join("round.csv"),
        virtual_samples(&generated::performance(20, 12.0).0, Placements::paper(), 60.0, 1),
    )
    .unwrap();
    run("track --model model.kfm --input round.csv --record round.mcap");

    // One round of every activity is repeated, since tracking eight hours would take longer than all the rest.
    let open = || SessionReader::open(&folder.join("round.mcap")).unwrap();
    let (samples, estimates): (Vec<_>, Vec<_>) =
        (open().samples().flatten().collect(), open().estimates().flatten().collect());
    let round_s = samples[samples.len() - 1].time_s + 1.0 / 60.0;
    println!("| Session | Size, MB | Report, s | Page, kB |\n|---|---|---|---|");
    for minutes in [2.0, 48.0, 480.0] {
        let name = format!("{minutes}.mcap");
        let mut writer = SessionWriter::create(&folder.join(&name), open().header()).unwrap();
        for shift_s in (0..).map(|round| f64::from(round) * round_s).take_while(|&shift_s| shift_s < 60.0 * minutes) {
            for (frame, estimate) in samples.chunks(6).zip(&estimates) {
                frame
                    .iter()
                    .for_each(|sample| writer.sample(&Sample { time_s: sample.time_s + shift_s, ..*sample }).unwrap());
                let finished = estimate.finished.map(|own| Repetition { start_s: own.start_s + shift_s, ..own });
                writer.estimate(&Estimate { time_s: estimate.time_s + shift_s, finished, ..*estimate }).unwrap();
            }
        }
        writer.finish().unwrap();
        let seconds = run(&format!("report {name} --output report"));
        let [session, page] = [&name, "report/report.html"].map(|file| folder.join(file).metadata().unwrap().len());
        println!("| {minutes} min | {} | {seconds:.2} | {} |", session / 1_000_000, page / 1000);
    }
}
