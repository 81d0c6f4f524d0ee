//! Serial ports.

use std::path::Path;

use serialport::{ClearBuffer, SerialPort, SerialPortType};
use tokio_serial::{SerialPortBuilderExt, SerialStream};

use super::{Event, closed, read};

/// Where Linux keeps names for USB ports that outlast unplugging.
const STEADY_NAMES: &str = "/dev/serial";
/// Cheap adapters have no serial number, or all have the same short one.
const UNIQUE_NUMBER_CHARS: usize = 6;

pub(crate) struct Port {
    name: String,
    stream: Option<SerialStream>,
    settled: bool,
}

impl Port {
    pub fn new(name: String) -> Self {
        Self { name, stream: None, settled: false }
    }

    pub async fn open(&mut self, baud_rate: u32) -> Result<(), String> {
        if self.stream.as_mut().is_some_and(|stream| stream.set_baud_rate(baud_rate).is_ok()) {
            return Ok(());
        }
        self.close();
        // Some USB boards send nothing until DTR is raised.
        let builder = tokio_serial::new(&self.name, baud_rate).dtr_on_open(true);
        // Opening can take seconds, as on a Bluetooth serial port whose device is off.
        let opened = tokio::task::spawn_blocking(|| builder.open_native_async()).await;
        self.stream = Some(opened.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?);
        // After unplugging, `ttyUSB0` may be another limb's sensor.
        if !std::mem::replace(&mut self.settled, true) {
            self.name = steady_name(&self.name);
        }
        Ok(())
    }

    pub async fn receive(&mut self) -> Event {
        match &mut self.stream {
            Some(stream) => read(stream).await,
            None => closed(),
        }
    }

    /// A device that takes no bytes must not hold up reading, so what does not fit is dropped.
    pub fn send(&mut self, bytes: &[u8]) {
        if let Some(stream) = &mut self.stream {
            let _ = stream.try_write(bytes);
        }
    }

    pub fn close(&mut self) {
        // Closing waits for unsent bytes.
        if let Some(stream) = self.stream.take().filter(|stream| stream.bytes_to_write().is_ok_and(|count| count > 0)) {
            let _ = stream.clear(ClearBuffer::Output);
        }
    }
}

/// The names of the USB serial ports, each with its serial number.
pub(crate) fn usb_ports() -> Vec<(String, Option<String>)> {
    // Listing panics on a Linux without this folder.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    let usb = |port: serialport::SerialPortInfo| match port.port_type {
        // macOS lists each port twice, and this twin waits for a modem's carrier.
        SerialPortType::UsbPort(usb) if !port.port_name.starts_with("/dev/tty.") => {
            Some((port.port_name, usb.serial_number))
        }
        _ => None,
    };
    serialport::available_ports().unwrap_or_default().into_iter().filter_map(usb).collect()
}

/// A name that follows the port's adapter by its serial number or, if it has none of its own, by its USB socket.
pub(crate) fn steady_name(name: &str) -> String {
    let is_unique = || {
        let ports = usb_ports();
        let number = ports.iter().find(|(port, _)| port == name).and_then(|(_, number)| number.as_ref());
        number.is_some_and(|number| number.len() >= UNIQUE_NUMBER_CHARS)
    };
    alias(name, Path::new(STEADY_NAMES), is_unique).unwrap_or_else(|| name.into())
}

fn alias(name: &str, folder: &Path, is_unique: impl Fn() -> bool) -> Option<String> {
    let find = |kind: &str| {
        let mut links = folder.join(kind).read_dir().ok()?.flatten().map(|entry| entry.path());
        let link = links.find(|link| link.canonicalize().is_ok_and(|port| port == Path::new(name)))?;
        link.into_os_string().into_string().ok()
    };
    find("by-id").filter(|_| is_unique()).or_else(|| find("by-path"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_known_by_its_serial_number_or_else_its_socket() {
        let made = tempfile::tempdir().unwrap();
        let folder = made.path().canonicalize().unwrap();
        let path = |name: &str| folder.join(name).to_str().unwrap().to_owned();
        for (port, links) in [("tty0", ["by-id/a", "by-path/1"]), ("tty1", ["by-id/b", "by-path/2"])] {
            std::fs::write(path(port), "").unwrap();
            for link in links.map(|link| folder.join(link)) {
                std::fs::create_dir_all(link.parent().unwrap()).unwrap();
                std::os::unix::fs::symlink(path(port), link).unwrap();
            }
        }
        assert_eq!(alias(&path("tty1"), &folder, || true), Some(path("by-id/b")));
        assert_eq!(alias(&path("tty1"), &folder, || false), Some(path("by-path/2")));
        assert_eq!(alias(&path("tty2"), &folder, || true), None);
    }
}
