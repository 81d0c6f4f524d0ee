//! Emulated links, samples that carry their number, and the running binary. The latency benchmark uses it too.

pub mod bluez;
pub mod cable;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use kinefold_models::{Placement, Reading, Rotation, Sample, Vector};
use kinefold_sensors::Device;

/// A resting sensor's sample, with its number in steps that every protocol's rate of turn can hold.
pub fn numbered(placement: Placement, number: u32, rate_hz: f64) -> Sample {
    let world_from_sensor = Rotation::from_euler_angles(0.3, -0.2, 1.0);
    let reading = Reading {
        world_from_sensor: Some(world_from_sensor),
        turn_rad_s: Some(Vector::from([1, 100, 10_000].map(|unit| f64::from(number / unit % 100) * 0.005))),
        force_m_s2: Some(world_from_sensor.inverse() * Vector::z() * 9.81),
    };
    Sample { time_s: f64::from(number) / rate_hz, placement, reading }
}

pub fn number(reading: &Reading) -> u32 {
    reading.turn_rad_s.unwrap().map(|turn| (turn / 0.005).round()).dot(&Vector::new(1.0, 100.0, 10_000.0)) as u32
}

pub fn wired(device: &Device, sample: &Sample) -> Vec<u8> {
    (device.serial.as_ref().unwrap().encode)(sample)
}

/// Counts at a rate until `step` says to stop. Two minutes are a failure.
pub fn pace(rate_hz: f64, mut step: impl FnMut(u32) -> bool) {
    let start = Instant::now();
    for tick in 0.. {
        sleep(Duration::from_secs_f64(f64::from(tick) / rate_hz).saturating_sub(start.elapsed()));
        if !step(tick) {
            return;
        }
        assert!(start.elapsed().as_secs() < 120, "the awaited event never came");
    }
}

/// A run of `kinefold` in a folder. Dropping it ends the process.
pub struct Run {
    pub process: Child,
    log: PathBuf,
}

impl Run {
    /// The only D-Bus that it can reach is the folder's own.
    pub fn start(folder: &Path, arguments: &str) -> Self {
        let log = folder.join("messages.txt");
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinefold"));
        command.current_dir(folder).args(arguments.split_whitespace());
        command.env("DBUS_SYSTEM_BUS_ADDRESS", bluez::bus_address(folder));
        command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap());
        Self { process: command.spawn().unwrap(), log }
    }

    /// Standard error so far.
    pub fn messages(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    /// Presses Ctrl-C once what was sent has had time to arrive, and gives the messages of a run that must succeed.
    pub fn finish(&mut self) -> String {
        if self.is_running() {
            sleep(Duration::from_millis(300));
            Command::new("sh").args(["-c", &format!("kill -INT {}", self.process.id())]).status().unwrap();
        }
        assert!(self.process.wait().unwrap().success(), "{}", self.messages());
        self.messages()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
