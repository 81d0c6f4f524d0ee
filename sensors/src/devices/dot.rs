//! Movella (Xsens) DOT over Bluetooth LE.
//!
//! A notification is one sample: a time in microseconds and little-endian floats, padded with zeros. What the floats
//! mean depends on the mode that was started, which the sample does not state.

use std::collections::VecDeque;

use btleplug::api::PeripheralProperties;
use kinefold_models::{Reading, Sample, Vector};
use uuid::Uuid;

use super::values::{Ticks, force_from_free, little_bytes, little_floats, rotation, wxyz};
use super::{Bluetooth, Codec, Command, Decoded, Device, Situation};

/// Movella DOT sensors.
pub const DOT: Device = Device {
    name: "dot",
    serial: None,
    bluetooth: Some(Bluetooth { advertises, streams: &[], encode }),
    codec: || Box::<Decoder>::default(),
    rate_remedy: "set 60 Hz in the Movella DOT app, and keep the computer within a few metres",
};

const fn characteristic(short: u128) -> Uuid {
    Uuid::from_u128(0x1517_0000_4947_11e9_8646_d663_bd87_3d93 | short << 96)
}

const SETTINGS: Uuid = characteristic(0x1002);
const MEASUREMENT: Uuid = characteristic(0x2001);
const LONG: Uuid = characteristic(0x2002);
const MEDIUM: Uuid = characteristic(0x2003);
const SHORT: Uuid = characteristic(0x2004);
const BATTERY: Uuid = characteristic(0x3001);
const MESSAGES: Uuid = characteristic(0x7001);
const MANUFACTURER: u16 = 0x0886;
const STOP_SYNCHRONISATION: [u8; 4] = [0x02, 0x01, 0x02, 0xFB];

const RATE_HZ: u8 = 60;
/// For an adapter that cannot carry the full rate.
const LOW_RATE_HZ: u8 = 30;
const HEAVY_LOSS: f64 = 0.35;

/// A mode's number and characteristic, and which floats follow the quaternion.
#[derive(Clone, Copy, PartialEq)]
struct Mode(u8, Uuid, Extra);

#[derive(Clone, Copy, PartialEq)]
enum Extra {
    ForceAndTurn,
    FreeAcceleration,
    Turn,
    Nothing,
}

/// The modes that are asked for, richest first. A link with small packets carries only the later ones.
const WANTED: [Mode; 3] =
    [Mode(26, LONG, Extra::ForceAndTurn), Mode(3, MEDIUM, Extra::FreeAcceleration), Mode(5, SHORT, Extra::Nothing)];
/// Modes that are read too, if the sensor stays in one.
const ACCEPTED: [Mode; 2] = [Mode(2, MEDIUM, Extra::FreeAcceleration), Mode(24, MEDIUM, Extra::Turn)];

#[derive(Default)]
struct Decoder {
    ticks: Ticks,
    script: VecDeque<Command>,
    asked: bool,
    /// How many of [`WANTED`] have been tried.
    tried: usize,
    /// The number of the mode that is running.
    running: Option<u8>,
    rate_hz: Option<u8>,
    heard: bool,
}

impl Codec for Decoder {
    /// Takes one whole notification of the running mode.
    fn decode(&mut self, bytes: &[u8], decoded: &mut Decoded) {
        let Some(Mode(_, _, extra)) = self.mode() else { return };
        let Some((&time_us, floats)) = bytes.split_first_chunk() else { return };
        let numbers = little_floats(floats);
        let Some(world_from_sensor) = numbers.get(..4).and_then(rotation) else { return };
        let vector = |at: usize| Vector::from_row_slice(&numbers[at..at + 3]);
        let (force_m_s2, turn_deg_s) = match (extra, numbers.len()) {
            (Extra::ForceAndTurn, 10..) => (Some(vector(4)), Some(vector(7))),
            (Extra::FreeAcceleration, 7..) => (Some(force_from_free(world_from_sensor, vector(4))), None),
            (Extra::Turn, 7..) => (None, Some(vector(4))),
            (Extra::Nothing, _) => (None, None),
            _ => return,
        };
        self.heard = true;
        let turn_rad_s = turn_deg_s.map(|turn| turn.map(f64::to_radians));
        let time_s = self.ticks.extend(u32::from_le_bytes(time_us)) * 1e-6;
        decoded.add(Some(time_s), None, Reading { world_from_sensor: Some(world_from_sensor), turn_rad_s, force_m_s2 });
    }

    fn decode_value(&mut self, characteristic: Uuid, value: &[u8], decoded: &mut Decoded) {
        match (characteristic, value) {
            (BATTERY, &[percent @ 0..=100, ..]) => decoded.battery_percent = Some(percent),
            (SETTINGS, _) => self.rate_hz = value.get(24).copied(),
            (MEASUREMENT, &[_, 1, number, ..]) => {
                let changed = self.running.replace(number) != Some(number);
                if let Some(mode) = self.mode().filter(|_| changed && self.tried > 0) {
                    self.script.push_back(Command::Subscribe(mode.1));
                }
            }
            _ if self.mode().is_some_and(|mode| mode.1 == characteristic) => self.decode(value, decoded),
            _ => {}
        }
    }

    fn command(&mut self, situation: &Situation) -> Option<Command> {
        if !self.script.is_empty() {
        } else if !std::mem::replace(&mut self.asked, true) {
            self.script.extend([MEASUREMENT, SETTINGS].map(Command::Read));
        } else if self.tried == 0 {
            self.tried = 1;
            self.start(RATE_HZ);
            self.script.extend([Command::Subscribe(BATTERY), Command::Read(BATTERY)]);
        } else if !self.heard && situation.idle_s > 1.0 && self.tried < WANTED.len() {
            self.tried += 1;
            self.start(RATE_HZ);
        } else if situation.idle_s > 5.0 && situation.loss > Some(HEAVY_LOSS) && self.rate_hz != Some(LOW_RATE_HZ) {
            self.start(LOW_RATE_HZ);
        }
        self.script.pop_front()
    }
}

impl Decoder {
    fn mode(&self) -> Option<Mode> {
        WANTED.into_iter().chain(ACCEPTED).find(|mode| mode.0 == self.running.unwrap_or(WANTED[0].0))
    }

    /// Clears what an earlier program left running, which locks the rate, and starts the latest wanted mode.
    fn start(&mut self, rate_hz: u8) {
        let Mode(number, characteristic, _) = WANTED[self.tried - 1];
        if let Some(running) = self.running.replace(number) {
            self.script.push_back(Command::Write(MEASUREMENT, vec![1, 0, running]));
        }
        if self.rate_hz.replace(rate_hz) != Some(rate_hz) {
            let mut settings = vec![0; 32];
            // The first byte says which fields to apply: the rate alone.
            (settings[0], settings[24]) = (16, rate_hz);
            self.script
                .extend([Command::Write(MESSAGES, STOP_SYNCHRONISATION.into()), Command::Write(SETTINGS, settings)]);
        }
        let start = Command::Write(MEASUREMENT, vec![1, 1, number]);
        self.script.extend([Command::Subscribe(characteristic), start, Command::Read(MEASUREMENT)]);
    }
}

/// Some advertisements lack the name, and none lists a service.
fn advertises(properties: &PeripheralProperties) -> bool {
    let mut names = properties.advertisement_name.iter().chain(&properties.local_name);
    names.any(|name| ["movella dot", "xsens dot"].contains(&name.to_lowercase().as_str()))
        || properties.manufacturer_data.contains_key(&MANUFACTURER)
}

fn encode(Sample { time_s, reading, .. }: &Sample) -> Vec<u8> {
    let [force, turn] = [reading.force_m_s2, reading.turn_rad_s].map(Option::unwrap_or_default);
    let quaternion = wxyz(reading.world_from_sensor.unwrap_or_default());
    let mut bytes = ((time_s * 1e6).round() as u64 as u32).to_le_bytes().to_vec();
    bytes.extend(little_bytes([&quaternion, force.as_slice(), turn.map(f64::to_degrees).as_slice()].concat()));
    bytes.resize(63, 0);
    bytes
}
