//! A serial cable that can be pulled and plugged in again.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

/// A pseudo-terminal behind a link in the test's folder, so that a driver never finds another test's under its name.
pub struct Cable {
    link: PathBuf,
    /// The sensor's end, and the computer's, which is held to keep the terminal raw.
    pub ends: Option<(TTYPort, TTYPort)>,
}

impl Cable {
    pub fn new(folder: &Path, name: &str) -> Self {
        let mut cable = Self { link: folder.join(name), ends: None };
        cable.set_plugged(true);
        cable
    }

    pub fn set_plugged(&mut self, plugged: bool) {
        if plugged && self.ends.is_none() {
            let (inheritable, host_end) = TTYPort::pair().unwrap();
            // A child process that inherited the sensor's end would keep it plugged in.
            let mut sensor_end = inheritable.try_clone_native().unwrap();
            sensor_end.set_timeout(Duration::ZERO).unwrap();
            std::os::unix::fs::symlink(host_end.name().unwrap(), &self.link).unwrap();
            self.ends = Some((sensor_end, host_end));
        } else if !plugged && self.ends.is_some() {
            std::fs::remove_file(&self.link).unwrap();
            self.ends = None;
        }
    }

    /// Whether all the bytes went.
    pub fn send(&mut self, bytes: &[u8]) -> bool {
        self.ends.as_mut().is_some_and(|(sensor_end, _)| sensor_end.write_all(bytes).is_ok())
    }
}
