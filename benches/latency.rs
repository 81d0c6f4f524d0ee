//! Times a live session from a sample's last byte to its pose. `docs/sensors.md` has the method.
#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
#[allow(dead_code)]
#[path = "../tests/sensors/rig/mod.rs"]
mod rig;

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark needs Linux.");
}

#[cfg(target_os = "linux")]
fn main() {
    use kinefold_trainer::{Options, Take, generated, train};

    // The private bus is named by the environment, which only a new process can safely be given.
    let Some(folder) = std::env::var_os("KINEFOLD_BENCH_FOLDER") else {
        let (folder, mut again) =
            (tempfile::tempdir().unwrap(), std::process::Command::new(std::env::current_exe().unwrap()));
        again.env("KINEFOLD_BENCH_FOLDER", folder.path());
        again.env("DBUS_SYSTEM_BUS_ADDRESS", rig::bluez::bus_address(folder.path()));
        return assert!(again.status().unwrap().success());
    };
    let take = |(activity, motion)| Take::simulated(activity, "one", motion, kinefold_models::Placements::paper(), 1);
    let takes: Vec<_> = generated::takes(1, 10.0).into_iter().map(take).collect();
    let model = train(&takes.iter().collect::<Vec<_>>(), &Options::default(), &|_| ()).unwrap().model.into();
    println!("| Sensors | Poses | Median, ms | 99th percentile, ms |\n|---|---|---|---|");
    for (name, case) in linux::CASES {
        let times_ms = linux::latencies_ms(folder.as_ref(), &model, &case);
        let at = |percent: usize| times_ms[times_ms.len() * percent / 100];
        println!("| {name} | {} | {:.2} | {:.2} |", times_ms.len(), at(50), at(99));
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::path::Path;
    use std::sync::{Arc, mpsc};
    use std::time::{Duration, Instant};

    use kinefold_models::{Estimate, MotionModel, Placements, Sample};
    use kinefold_pipeline::{Error, Listener, Session};
    use kinefold_sensors::devices::{TABLE, WITMOTION, XIMU3, XSENS};
    use kinefold_sensors::{Sensors, frames};
    use kinefold_tracker::Tracker;

    use crate::rig::bluez::{Bluez, Peer};
    use crate::rig::cable::Cable;
    use crate::rig::{number, numbered, pace, wired};

    const SECONDS: u32 = 15;
    const WARM_UP_S: f64 = 3.0;

    pub struct Case {
        /// How many of the six are DOTs at 60 Hz. The rest are on cables at 100 Hz.
        dots: usize,
        /// How many samples a DOT sends together.
        burst: u32,
        /// Whether the last sensor dies after a second.
        dead: bool,
        /// Whether every sensor loses a tenth of its samples.
        lossy: bool,
    }

    pub const CASES: [(&str, Case); 4] = [
        ("six on cables", Case { dots: 0, burst: 1, dead: false, lossy: false }),
        ("four on cables, one of them dead; two DOTs", Case { dots: 2, burst: 1, dead: true, lossy: false }),
        ("the same with 10 % loss", Case { dots: 2, burst: 1, dead: true, lossy: true }),
        ("the same with no loss, DOTs sending in pairs", Case { dots: 2, burst: 2, dead: true, lossy: false }),
    ];

    struct Stopwatch(mpsc::Sender<Sample>, mpsc::Sender<Instant>);

    impl Listener for Stopwatch {
        fn sample(&mut self, sample: &Sample) -> Result<(), Error> {
            self.0.send(*sample).unwrap();
            Ok(())
        }

        fn estimate(&mut self, _: &Estimate, _: &Tracker) -> Result<(), Error> {
            self.1.send(Instant::now()).unwrap();
            Ok(())
        }
    }

    /// Each pose's delay after the last of its samples was sent, in rising order.
    pub fn latencies_ms(folder: &Path, model: &Arc<MotionModel>, case: &Case) -> Vec<f64> {
        let (bluez, ports) = (Bluez::start(folder, vec![Peer::dot(); case.dots]), tempfile::tempdir().unwrap());
        let worn = Vec::from_iter(Placements::paper().iter());
        let devices = [&TABLE, &XSENS, &WITMOTION, &XIMU3, &XSENS, &WITMOTION];
        let mut cables: Vec<_> = worn.iter().map(|placement| Cable::new(ports.path(), placement.name())).collect();
        let source = |at: usize| match worn[at] {
            placement if at < case.dots => format!("{placement}=dot:{}", Bluez::address(at)),
            placement => format!("{placement}={}:{}/{placement}", devices[at].name, ports.path().display()),
        };
        let ((sample_sender, samples), (pose_sender, poses)) = (mpsc::channel(), mpsc::channel());
        let mut session = Session::new(Tracker::new(Some(Arc::clone(model))));
        session.add_listener(Stopwatch(sample_sender, pose_sender));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _inside = runtime.enter();
        let sensors = Sensors::start((0..6).map(|at| source(at).parse().unwrap()).collect()).unwrap();
        let (handle, end) = (runtime.handle().clone(), tokio::time::sleep(Duration::from_secs(SECONDS.into())));
        let live = std::thread::spawn(move || handle.block_on(session.live(sensors, end)));

        // Each sensor has its own phase, in ticks of a 600th of a second.
        let mut sent = HashMap::new();
        pace(600.0, |tick| {
            for (at, &placement) in worn.iter().enumerate() {
                let (every, burst) = if at < case.dots { (10, case.burst) } else { (6, 1) };
                let (last, phase) = (tick / every, tick % every);
                let dead = case.dead && at == 5 && tick > 600;
                let lost = case.lossy && (last * 7 + at as u32 * 3).is_multiple_of(10);
                if phase != at as u32 || last % burst != burst - 1 || dead || lost {
                    continue;
                }
                let sample = |number| numbered(placement, number, 600.0 / f64::from(every));
                let samples: Vec<_> = (last + 1 - burst..=last).map(sample).collect();
                let bytes = wired(devices[at], &samples[0]);
                sent.extend(samples.iter().map(|sample| ((placement, number(&sample.reading)), Instant::now())));
                let _ = if at < case.dots { bluez.send(at, &[], &samples) } else { cables[at].send(&bytes) };
            }
            !live.is_finished()
        });
        live.join().unwrap().unwrap();

        let timed =
            frames(samples).zip(poses).filter(|(frame, _)| (WARM_UP_S..f64::from(SECONDS - 1)).contains(&frame.time_s));
        let mut times_ms = Vec::from_iter(timed.map(|(frame, posed)| {
            let sent_at = |at: kinefold_models::Placement| sent[&(at, number(&frame.readings[at.index()].unwrap()))];
            (posed - frame.placements().iter().map(sent_at).max().unwrap()).as_secs_f64() * 1e3
        }));
        times_ms.sort_by(f64::total_cmp);
        times_ms
    }
}
