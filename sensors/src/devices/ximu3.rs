//! x-io's x-IMU3.
//!
//! Every message ends in a line feed. Data is a letter, a time in microseconds and numbers, either as text or in
//! binary with the letter's top bit set and line feeds escaped. Commands and replies are JSON. Nothing has a checksum.

use kinefold_models::{GRAVITY_M_S2, Reading, Rotation, Sample, Vector};

use super::lines::Lines;
use super::values::{enu_from_ned, enu_from_nwu, is_plausible, little_bytes, little_floats, rotation, wxyz};
use super::{Codec, Command, Decoded, Device, Serial, Situation};

/// x-IMU3 sensors on USB or a serial port.
pub const XIMU3: Device = Device {
    name: "ximu3",
    serial: Some(Serial { baud_rates: &[115_200, 921_600, 460_800, 230_400, 57_600], encode }),
    bluetooth: None,
    codec: || Box::<Decoder>::default(),
    rate_remedy: "in the x-IMU3 GUI, set the inertial and AHRS message rate divisors to 4",
};

/// The letters that are read, and how many numbers each has.
const KINDS: [(u8, usize); 7] = [(b'R', 9), (b'L', 7), (b'E', 7), (b'I', 6), (b'Q', 4), (b'A', 3), (b'B', 3)];
const BINARY: u8 = 0x80;
const ESCAPE: u8 = 0xDB;
const ESCAPED_END: u8 = 0xDC;
const ESCAPED_ESCAPE: u8 = 0xDD;
/// Over thirty years since power-on: such a time is noise.
const MAX_TIME_US: u64 = 1 << 50;
/// A kind of message that has not come for this long is no longer waited for.
const AWAITED_S: f64 = 0.5;

const ASK_AXES: &str = "{\"ahrs_axes_convention\":null}\n";
/// 400 Hz divided by 4.
const SET_RATES: [&str; 3] =
    ["{\"inertial_message_rate_divisor\":4}\n", "{\"ahrs_message_rate_divisor\":4}\n", "{\"apply\":null}\n"];

/// Joins the two halves of a reading, inertial and orientation, which come as separate messages.
#[derive(Default)]
struct Decoder {
    lines: Lines,
    /// The sensor's axes convention: 0 is its default.
    axes: u64,
    half: Option<(f64, Reading)>,
    /// When each half last came.
    heard_s: [Option<f64>; 2],
    period_s: Option<f64>,
    commands_sent: usize,
}

impl Codec for Decoder {
    fn decode(&mut self, bytes: &[u8], decoded: &mut Decoded) {
        for &byte in bytes {
            let Some(line) = self.lines.push(byte) else { continue };
            if let Ok(serde_json::Value::Object(reply)) = serde_json::from_slice(&line) {
                decoded.understood = true;
                let axes = reply.iter().find(|(key, _)| key.to_lowercase().contains("convention"));
                self.axes = axes.and_then(|(_, value)| value.as_u64()).unwrap_or(self.axes);
            } else {
                let line = unescaped(&line);
                let mut meanings = text(&line).into_iter().chain(KINDS.iter().filter_map(|&kind| binary(&line, kind)));
                meanings.find_map(|(letter, time_us, numbers)| self.take(letter, time_us, &numbers, decoded));
            }
        }
    }

    fn flush(&mut self, decoded: &mut Decoded) {
        if let Some((time_s, reading)) = self.half.take() {
            decoded.add(Some(time_s), None, reading);
        }
    }

    fn command(&mut self, situation: &Situation) -> Option<Command> {
        let wanting = situation.idle_s > 0.3 && (situation.is_slow() || self.heard_s.contains(&None));
        let text = match self.commands_sent {
            0 => ASK_AXES,
            1 if !wanting => return None,
            sent => SET_RATES.get(sent - 1)?,
        };
        self.commands_sent += 1;
        Some(Command::Send(text.into()))
    }
}

impl Decoder {
    fn take(&mut self, letter: u8, time_us: u64, numbers: &[f64], decoded: &mut Decoded) -> Option<()> {
        if !KINDS.contains(&(letter, numbers.len())) || time_us > MAX_TIME_US {
            return None;
        }
        let mut reading = Reading::default();
        match letter {
            b'B' => {
                let sound = (0.0..=100.0).contains(&numbers[0]) && (2.0..6.0).contains(&numbers[1]);
                decoded.battery_percent = Some(sound.then_some(numbers[0].round() as u8)?);
                decoded.understood = true;
                return Some(());
            }
            b'I' => {
                reading.turn_rad_s = Some(Vector::from_row_slice(&numbers[..3]).map(f64::to_radians));
                reading.force_m_s2 = Some(Vector::from_row_slice(&numbers[3..]) * GRAVITY_M_S2);
            }
            _ => {
                let enu_from_world = match self.axes {
                    1 => Rotation::identity(),
                    2 => enu_from_ned(),
                    _ => enu_from_nwu(),
                };
                let numbers = if matches!(letter, b'L' | b'E') { &numbers[..4] } else { numbers };
                reading.world_from_sensor = Some(enu_from_world * rotation(numbers)?);
            }
        }
        is_plausible(&reading).then(|| self.join(time_us as f64 * 1e-6, reading, decoded))
    }

    fn join(&mut self, time_s: f64, reading: Reading, decoded: &mut Decoded) {
        let oriented = reading.world_from_sensor.is_some();
        let before_s = self.heard_s[usize::from(oriented)].replace(time_s);
        if let Some(step_s) = before_s.map(|before_s| time_s - before_s).filter(|&step_s| step_s > 0.0) {
            self.period_s = Some(self.period_s.map_or(step_s, |period_s| period_s.min(step_s)));
        }
        let reach_s = 0.6 * self.period_s.unwrap_or(0.002);
        let fits = |(half_s, half): &mut (f64, Reading)| {
            half.world_from_sensor.is_some() != oriented && (time_s - *half_s).abs() <= reach_s
        };
        if let Some((_, half)) = self.half.take_if(fits) {
            let (inertial, orientation) = if oriented { (half, reading) } else { (reading, half) };
            return decoded.add(
                Some(time_s),
                None,
                Reading { world_from_sensor: orientation.world_from_sensor, ..inertial },
            );
        }
        self.flush(decoded);
        self.half = Some((time_s, reading));
        let other_s = self.heard_s[usize::from(!oriented)];
        if before_s.is_some() && other_s.is_none_or(|other_s| time_s - other_s > AWAITED_S) {
            self.flush(decoded);
        }
    }
}

fn unescaped(line: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(line.len());
    for (at, &byte) in line.iter().enumerate() {
        match (line[..at].last(), byte, bytes.last_mut()) {
            (Some(&ESCAPE), ESCAPED_END, Some(last)) => *last = b'\n',
            (Some(&ESCAPE), ESCAPED_ESCAPE, _) => {}
            _ => bytes.push(byte),
        }
    }
    bytes
}

/// Like [`binary`], this reads from the end of the line, since noise may come first.
fn text(line: &[u8]) -> Option<(u8, u64, Vec<f64>)> {
    let start = line.windows(2).rposition(|pair| pair[0].is_ascii_uppercase() && pair[1] == b',')?;
    let mut cells = str::from_utf8(&line[start + 2..]).ok()?.trim_end().split(',');
    Some((line[start], cells.next()?.parse().ok()?, cells.map(|cell| cell.parse().ok()).collect::<Option<_>>()?))
}

fn binary(line: &[u8], (letter, count): (u8, usize)) -> Option<(u8, u64, Vec<f64>)> {
    let (&first, rest) = line[line.len().checked_sub(9 + 4 * count)?..].split_first()?;
    let (&time_us, numbers) = rest.split_first_chunk()?;
    (first == BINARY + letter).then(|| (letter, u64::from_le_bytes(time_us), little_floats(numbers)))
}

fn encode(Sample { time_s, reading, .. }: &Sample) -> Vec<u8> {
    let inertial = reading.turn_rad_s.zip(reading.force_m_s2).map(|(turn, force)| {
        (b'I', [turn.map(f64::to_degrees).as_slice(), (force / GRAVITY_M_S2).as_slice()].concat())
    });
    let orientation = reading.world_from_sensor.map(|sent| (b'Q', wxyz(enu_from_nwu().inverse() * sent).to_vec()));
    let mut bytes = Vec::new();
    for (letter, numbers) in inertial.into_iter().chain(orientation) {
        bytes.push(BINARY + letter);
        for byte in ((time_s * 1e6).round() as u64).to_le_bytes().into_iter().chain(little_bytes(numbers)) {
            match byte {
                b'\n' => bytes.extend([ESCAPE, ESCAPED_END]),
                ESCAPE => bytes.extend([ESCAPE, ESCAPED_ESCAPE]),
                _ => bytes.push(byte),
            }
        }
        bytes.push(b'\n');
    }
    bytes
}
