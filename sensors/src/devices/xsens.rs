//! Xsens MTi: MTData2 over Xbus.
//!
//! A frame is `0xFA`, a bus id, a message id, a length, the payload, and a byte that brings the sum of all but the
//! first to zero. A data payload is a run of items, each an id, a size and a big-endian value.

use kinefold_models::{Reading, Rotation, Sample, Vector};

use super::values::{Ticks, byte_sum, enu_from_ned, enu_from_nwu, force_from_free, rotation, wxyz};
use super::{Codec, Command, Decoded, Device, Serial, Situation};

/// Xsens MTi sensors on a serial port.
pub const XSENS: Device = Device {
    name: "xsens",
    serial: Some(Serial {
        baud_rates: &[115_200, 921_600, 460_800, 230_400, 2_000_000, 57_600, 38_400, 19_200, 9600],
        encode,
    }),
    bluetooth: None,
    codec: || Box::<Decoder>::default(),
    rate_remedy: "in MT Manager, set 115200 baud or more and 100 Hz for quaternion, acceleration and rate of turn",
};

const START: u8 = 0xFA;
const MASTER: u8 = 0xFF;
const LONG: u8 = 0xFF;
/// More than any data frame holds.
const MAX_PAYLOAD_BYTES: usize = 2048;

const GO_TO_MEASUREMENT: u8 = 0x10;
const GO_TO_CONFIG: u8 = 0x30;
const IN_CONFIG: u8 = 0x31;
const LEGACY_DATA: u8 = 0x32;
const DATA: u8 = 0x36;
const SET_OUTPUT: u8 = 0xC0;
const OUTPUT_SET: u8 = 0xC1;

const COUNTER: u16 = 0x1020;
const TIME: u16 = 0x1060;
const QUATERNION: u16 = 0x2010;
const MATRIX: u16 = 0x2020;
const EULER: u16 = 0x2030;
const FORCE: u16 = 0x4020;
const FREE_ACCELERATION: u16 = 0x4030;
const TURN: u16 = 0x8020;
const AWINDA_SNAPSHOT: u16 = 0xC810;
/// Its bit for a valid orientation is not heeded: real units clear it while sending good ones.
const STATUS: u16 = 0xE020;

const TICK_S: f64 = 1e-4;
/// The 10- and 100-series wrap their time after a day.
const TICKS_A_DAY: u32 = 864_000_000;
const REPLY_S: f64 = 0.25;
/// How often a sensor that streams is asked to change before it is taken as it is.
const TRIES: usize = 4;

const AWINDA: &str = "an Awinda station sends no orientation; record with MT Manager and track its export instead";
const LEGACY: &str = "it sends the legacy MTData format; use an MTi that sends MTData2";

#[derive(Default)]
struct Decoder {
    bytes: Vec<u8>,
    ticks: Ticks,
    previous_ticks: u32,
    days_s: f64,
    /// Everything that the stream has been seen to hold.
    outputs: Reading,
    stage: Stage,
    tries: usize,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Measuring,
    InConfig,
    OutputSent,
    OutputSet,
    Awinda,
}

impl Codec for Decoder {
    fn decode(&mut self, bytes: &[u8], decoded: &mut Decoded) {
        let mut pending = std::mem::take(&mut self.bytes);
        pending.extend(bytes);
        // A header whose frame is unfinished may be noise, so it must not hold up whole data frames behind it.
        let (mut at, mut unfinished) = (0, None);
        while at < pending.len() {
            match frame_at(&pending[at..]) {
                Found::Frame { id, payload, length } if id == DATA || unfinished.is_none() => {
                    self.take(id, payload, decoded);
                    (at, unfinished) = (at + length, None);
                }
                Found::Unfinished => (unfinished, at) = (unfinished.or(Some(at)), at + 1),
                _ => at += 1,
            }
        }
        pending.drain(..unfinished.unwrap_or(at));
        self.bytes = pending;
    }

    fn command(&mut self, situation: &Situation) -> Option<Command> {
        let waited = situation.idle_s > REPLY_S;
        let Reading { world_from_sensor, turn_rad_s, force_m_s2 } = self.outputs;
        let lacking = world_from_sensor.is_none() || turn_rad_s.is_none() || force_m_s2.is_none();
        let (stage, id, payload) = match self.stage {
            Stage::Measuring if waited && self.tries < TRIES && (lacking || situation.is_slow()) => {
                self.tries += 1;
                (Stage::Measuring, GO_TO_CONFIG, Vec::new())
            }
            Stage::InConfig => (Stage::OutputSent, SET_OUTPUT, outputs(situation.baud_rate?)),
            // Even after a refusal, the sensor must not be left idle.
            Stage::OutputSent | Stage::OutputSet if waited || self.stage == Stage::OutputSet => {
                self.tries = TRIES;
                (Stage::Measuring, GO_TO_MEASUREMENT, Vec::new())
            }
            _ => return None,
        };
        self.stage = stage;
        Some(Command::Send(frame(id, &payload)))
    }
}

impl Decoder {
    fn take(&mut self, id: u8, payload: &[u8], decoded: &mut Decoded) {
        decoded.understood = true;
        match id {
            DATA => self.take_data(payload, decoded),
            IN_CONFIG => self.stage = Stage::InConfig,
            OUTPUT_SET if self.stage == Stage::OutputSent => self.stage = Stage::OutputSet,
            LEGACY_DATA => decoded.unsupported = Some(LEGACY),
            _ => {}
        }
    }

    fn take_data(&mut self, mut payload: &[u8], decoded: &mut Decoded) {
        let (mut reading, mut ticks, mut free_m_s2) = (Reading::default(), None, None);
        while let Some((id, value)) = next_item(&mut payload) {
            let vector = || <[f64; 3]>::try_from(numbers(id, value)).ok().map(Vector::from);
            let enu_from_world = || match id & 0xC {
                4 => enu_from_ned(),
                8 => enu_from_nwu(),
                _ => Rotation::identity(),
            };
            match id & 0xFFF0 {
                TIME => ticks = value.try_into().ok().map(u32::from_be_bytes),
                kind @ (QUATERNION | MATRIX | EULER) => {
                    let Some(sent) = rotation(&numbers(id, value)) else { continue };
                    // The matrix comes column by column.
                    let world_from_sensor = if kind == MATRIX { sent.inverse() } else { sent };
                    reading.world_from_sensor = Some(enu_from_world() * world_from_sensor);
                }
                FORCE => reading.force_m_s2 = vector(),
                FREE_ACCELERATION => free_m_s2 = vector().map(|free_m_s2| enu_from_world() * free_m_s2),
                TURN => reading.turn_rad_s = vector(),
                AWINDA_SNAPSHOT => (self.stage, decoded.unsupported) = (Stage::Awinda, Some(AWINDA)),
                _ => {}
            }
        }
        reading.force_m_s2 =
            reading.force_m_s2.or_else(|| Some(force_from_free(reading.world_from_sensor?, free_m_s2?)));
        // Frames with only satellite data carry an older time.
        if reading != Reading::default() {
            self.outputs = Reading {
                world_from_sensor: reading.world_from_sensor.or(self.outputs.world_from_sensor),
                turn_rad_s: reading.turn_rad_s.or(self.outputs.turn_rad_s),
                force_m_s2: reading.force_m_s2.or(self.outputs.force_m_s2),
            };
            decoded.add(ticks.map(|ticks| self.time_s(ticks)), None, reading);
        }
    }

    fn time_s(&mut self, ticks: u32) -> f64 {
        let previous = std::mem::replace(&mut self.previous_ticks, ticks);
        if previous < TICKS_A_DAY && previous.saturating_sub(ticks) > TICKS_A_DAY / 1000 * 999 {
            self.days_s += f64::from(TICKS_A_DAY) * TICK_S;
        }
        self.days_s + self.ticks.extend(ticks) * TICK_S
    }
}

enum Found<'a> {
    Frame { id: u8, payload: &'a [u8], length: usize },
    Unfinished,
    Noise,
}

fn frame_at(bytes: &[u8]) -> Found<'_> {
    let (id, head, size) = match *bytes {
        [START, bus, ..] if bus != MASTER && bus > 32 => return Found::Noise,
        [START, _, id, LONG, high, low, ..] => (id, 6, usize::from(u16::from_be_bytes([high, low]))),
        [START, _, id, size, ..] if size != LONG => (id, 4, usize::from(size)),
        [START, ..] => return Found::Unfinished,
        _ => return Found::Noise,
    };
    if size > MAX_PAYLOAD_BYTES || ![DATA, LEGACY_DATA, IN_CONFIG, OUTPUT_SET].contains(&id) {
        return Found::Noise;
    }
    let Some(frame) = bytes.get(..head + size + 1) else { return Found::Unfinished };
    let payload = &frame[head..head + size];
    // The checksum alone lets one damaged frame in 256 through, so the items must also fill the payload.
    let mut rest = if id == DATA { payload } else { &[] };
    while next_item(&mut rest).is_some() {}
    if byte_sum(&frame[1..]) == 0 && rest.is_empty() {
        Found::Frame { id, payload, length: frame.len() }
    } else {
        Found::Noise
    }
}

fn next_item<'a>(payload: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let (&[high, low, size], rest) = payload.split_first_chunk()?;
    let (value, rest) = rest.split_at_checked(size.into())?;
    *payload = rest;
    Some((u16::from_be_bytes([high, low]), value))
}

/// The low bits of an item's id choose among four number formats.
fn numbers(id: u16, value: &[u8]) -> Vec<f64> {
    let fixed = |&[a, b, c, d, high, low]: &[u8; 6]| {
        f64::from(i16::from_be_bytes([high, low])) + f64::from(u32::from_be_bytes([a, b, c, d])) / 2_f64.powi(32)
    };
    match id & 3 {
        0 => value.as_chunks().0.iter().map(|&bytes| f32::from_be_bytes(bytes).into()).collect(),
        1 => value.as_chunks().0.iter().map(|&bytes| f64::from(i32::from_be_bytes(bytes)) / 2_f64.powi(20)).collect(),
        2 => value.as_chunks().0.iter().map(fixed).collect(),
        _ => value.as_chunks().0.iter().map(|&bytes| f64::from_be_bytes(bytes)).collect(),
    }
}

/// The outputs to ask for, at the highest rate whose 73-byte frames fit the line.
fn outputs(baud_rate: u32) -> Vec<u8> {
    let rate_hz = [100, 50, 25].into_iter().find(|&rate_hz| u32::from(rate_hz) * 730 < baud_rate).unwrap_or(10);
    let always = u16::MAX;
    let pairs = [COUNTER, always, TIME, always, QUATERNION, rate_hz, FORCE, rate_hz, TURN, rate_hz, STATUS, always];
    pairs.into_iter().flat_map(u16::to_be_bytes).collect()
}

fn frame(id: u8, payload: &[u8]) -> Vec<u8> {
    let mut bytes = [&[START, MASTER, id, payload.len() as u8], payload].concat();
    bytes.push(byte_sum(&bytes[1..]).wrapping_neg());
    bytes
}

fn encode(Sample { time_s, reading, .. }: &Sample) -> Vec<u8> {
    let floats = |numbers: &[f64]| numbers.iter().flat_map(|&number| (number as f32).to_be_bytes()).collect();
    let items: [(u16, Option<Vec<u8>>); 4] = [
        (TIME, Some(((time_s / TICK_S).round() as u64 as u32).to_be_bytes().into())),
        (QUATERNION, reading.world_from_sensor.map(|rotation| floats(&wxyz(rotation)))),
        (FORCE, reading.force_m_s2.map(|force| floats(force.as_slice()))),
        (TURN, reading.turn_rad_s.map(|turn| floats(turn.as_slice()))),
    ];
    let item = |(id, value): (u16, Option<Vec<u8>>)| {
        value.map(|value| [&id.to_be_bytes()[..], &[value.len() as u8], &value].concat())
    };
    frame(DATA, &items.into_iter().filter_map(item).flatten().collect::<Vec<_>>())
}
