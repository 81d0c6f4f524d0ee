//! WitMotion's two protocols, of little-endian 16-bit words with no counter and no time.
//!
//! Wired models (WT901, JY901, HWT905) send a reading as a burst of 11-byte *packets* in rising order of type: `0x55`,
//! the type, four words and the sum of those bytes. Bluetooth models (WT901BLECL, WT9011DCL) send one 20-byte *frame*,
//! by radio or by USB: `0x55`, `0x61` and nine words, with no checksum.

use std::collections::VecDeque;
use std::f64::consts::PI;

use btleplug::api::PeripheralProperties;
use kinefold_models::{GRAVITY_M_S2, Reading, Rotation, Sample, Vector};
use uuid::{Uuid, uuid};

use super::values::{byte_sum, rotation, wxyz};
use super::{Bluetooth, Codec, Command, Decoded, Device, Serial, Situation};

/// WitMotion sensors on a serial port or Bluetooth LE.
pub const WITMOTION: Device = Device {
    name: "witmotion",
    serial: Some(Serial {
        baud_rates: &[FAST_BAUD_RATE, 9600, 230_400, 921_600, 460_800, 57_600, 38_400, 19_200, 4800],
        encode: encode_packets,
    }),
    bluetooth: Some(Bluetooth { advertises, streams: &STREAMS, encode: encode_frame }),
    codec: || Box::<Decoder>::default(),
    rate_remedy: "switch it off and on, or set 100 Hz (and 115200 baud on a cable) in WitMotion's software",
};

/// The first three end in 9a34fb, where the Bluetooth standard has 9b34fb.
const SERVICE: Uuid = uuid!("0000ffe5-0000-1000-8000-00805f9a34fb");
const STREAMS: [(Uuid, Uuid); 2] = [
    (uuid!("0000ffe4-0000-1000-8000-00805f9a34fb"), uuid!("0000ffe9-0000-1000-8000-00805f9a34fb")),
    (uuid!("49535343-1e4d-4bd9-ba61-23c647249616"), uuid!("49535343-8841-43f4-a8d4-ecbe34729bb3")),
];

const START: u8 = 0x55;
const PACKET_BYTES: usize = 11;
const FIRST_TYPE: u8 = 0x50;
const FORCE: u8 = 0x51;
const TURN: u8 = 0x52;
const ANGLES: u8 = 0x53;
const QUATERNION: u8 = 0x59;
const LAST_TYPE: u8 = 0x5A;
const FRAME_BYTES: usize = 20;
/// Models with an SD card add their clock.
const DATED_FRAME_BYTES: usize = 28;
const MOTION: u8 = 0x61;
const REGISTERS: u8 = 0x71;
const FULL_COUNT: f64 = 32768.0;
const FULL_FORCE_M_S2: f64 = 16.0 * GRAVITY_M_S2;
const FULL_TURN_RAD_S: f64 = 2000.0 * PI / 180.0;

/// A command is a register and its new value.
type Setting = (u8, u16);
const UNLOCK: Setting = (0x69, 0xB588);
const SAVE: Setting = (0x00, 0);
const NEEDED_TYPES: u16 = bit(FORCE) | bit(TURN) | bit(ANGLES);
const FAST_BAUD_RATE: u32 = 115_200;
const FAST_BAUD: Setting = (0x04, 6);
const FAST_OUTPUTS: [Setting; 2] = [(0x02, NEEDED_TYPES | bit(QUATERNION)), RATE_100_HZ];
/// The most that 9600 baud carries: three packets at 20 Hz.
const SLOW_OUTPUTS: [Setting; 2] = [(0x02, NEEDED_TYPES), (0x03, 7)];
const RATE_100_HZ: Setting = (0x03, 9);
/// Angles in the frame, flat mounting and a magnetic heading. A frame does not show when they are otherwise.
const PLAIN_FRAMES: [Setting; 3] = [(0x96, 0), (0x23, 0), (0x24, 0)];
const BATTERY: u8 = 0x64;
const READ_BATTERY: Setting = (0x27, BATTERY as u16);
const COMMAND_PAUSE_S: f64 = 0.1;
/// Hundredths of a volt and the charge left.
const DISCHARGE: [(u16, u16); 12] = [
    (340, 0),
    (350, 5),
    (368, 10),
    (370, 15),
    (373, 20),
    (377, 30),
    (379, 40),
    (382, 50),
    (387, 60),
    (393, 75),
    (396, 90),
    (399, 100),
];

const fn bit(kind: u8) -> u16 {
    1 << (kind - FIRST_TYPE)
}

#[derive(Default)]
struct Decoder {
    bytes: Vec<u8>,
    burst: Burst,
    /// The last frame's orientation. Once there is one, packets are taken for noise.
    framed: Option<Rotation>,
    script: VecDeque<Command>,
    stage: Stage,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Stage {
    #[default]
    Listening,
    /// A sensor that obeys moves to the new baud rate, where a new codec takes over.
    BaudRateSent,
    BaudRateSaved,
    Done,
}

impl Codec for Decoder {
    fn decode(&mut self, bytes: &[u8], decoded: &mut Decoded) {
        let mut pending = std::mem::take(&mut self.bytes);
        pending.extend(bytes);
        let mut at = 0;
        while let Some(length) = self.take(&pending[at..], decoded) {
            at += length;
        }
        pending.drain(..at);
        self.bytes = pending;
    }

    fn flush(&mut self, decoded: &mut Decoded) {
        self.burst.send(decoded);
        if self.framed.is_some() && self.bytes.len() >= FRAME_BYTES {
            // The start of an impossible frame settles whatever was waiting.
            self.decode(&[&[START, MOTION][..], &[0x7F; DATED_FRAME_BYTES]].concat(), decoded);
            self.bytes.clear();
        }
    }

    fn command(&mut self, situation: &Situation) -> Option<Command> {
        if self.script.is_empty() {
            self.plan(situation);
        }
        self.script.pop_front_if(|next| situation.idle_s >= COMMAND_PAUSE_S || !matches!(next, Command::Send(_)))
    }
}

impl Decoder {
    /// Reads what starts the bytes and gives its length, or `None` if more bytes must decide.
    fn take(&mut self, bytes: &[u8], decoded: &mut Decoded) -> Option<usize> {
        match *bytes {
            [] | [START] => None,
            [START, kind @ FIRST_TYPE..=LAST_TYPE, ..] if self.framed.is_none() => {
                let [packet @ .., sum] = bytes.first_chunk::<PACKET_BYTES>()?;
                if byte_sum(packet) != *sum {
                    return Some(1);
                }
                self.burst.take(kind, words(&packet[2..]), decoded);
                Some(PACKET_BYTES)
            }
            [START, MOTION | REGISTERS, ..] if !self.burst.is_established() => self.take_frame(bytes, decoded),
            _ => Some(1),
        }
    }

    /// With no checksum, a frame is believed if it continues the last one, or else if another starts where it ends.
    fn take_frame(&mut self, bytes: &[u8], decoded: &mut Decoded) -> Option<usize> {
        let frame_at = |at: usize| bytes.get(at..at + FRAME_BYTES);
        let starts_at = |at: usize| Some(*bytes.get(at)? == START && matches!(*bytes.get(at + 1)?, MOTION | REGISTERS));
        let frame = frame_at(0)?;
        let mut whole = self.continues(frame);
        // One that was cut short has the start of the next inside it.
        for at in 2..FRAME_BYTES {
            whole = whole && !(starts_at(at)? && self.continues(frame_at(at)?));
        }
        // Eight bytes of one frame and the whole of the next are as long as a dated frame.
        let believed =
            whole || starts_at(FRAME_BYTES)? || (starts_at(DATED_FRAME_BYTES)? && !starts_at(8)? && frame[1] == MOTION);
        if !believed {
            return Some(1);
        }
        if frame[1] == MOTION {
            let [ax, ay, az, gx, gy, gz, roll, pitch, yaw] = words(&frame[2..]);
            self.framed = Some(Rotation::from_euler_angles(roll * PI, pitch * PI, yaw * PI));
            let turn_rad_s = Some(Vector::new(gx, gy, gz) * FULL_TURN_RAD_S);
            let force_m_s2 = Some(Vector::new(ax, ay, az) * FULL_FORCE_M_S2);
            decoded.add(None, None, Reading { world_from_sensor: self.framed, turn_rad_s, force_m_s2 });
        } else if frame[2] == BATTERY {
            decoded.battery_percent = charge(u16::from_le_bytes([frame[4], frame[5]])).or(decoded.battery_percent);
        }
        Some(FRAME_BYTES)
    }

    fn continues(&self, frame: &[u8]) -> bool {
        let [roll, pitch, yaw] = words(&frame[14..]).map(|share| share * PI);
        self.framed.is_some_and(|before| match frame[1] {
            MOTION => pitch.abs() < 0.51 * PI && before.angle_to(&Rotation::from_euler_angles(roll, pitch, yaw)) < 0.7,
            _ => frame[3] == 0,
        })
    }

    fn plan(&mut self, situation: &Situation) {
        let Situation { idle_s, baud_rate, rate_hz, .. } = *situation;
        let wanting = situation.is_slow() || (rate_hz.is_some() && self.burst.usual() & NEEDED_TYPES != NEEDED_TYPES);
        let framed = self.framed.is_some() || baud_rate.is_none();
        self.stage = match self.stage {
            // These are not saved, so they are sent on every connection.
            Stage::Listening if framed => {
                self.set(&[&[RATE_100_HZ][..], &PLAIN_FRAMES].concat());
                self.send(READ_BATTERY);
                Stage::Done
            }
            Stage::Done if framed && idle_s > 30.0 => return self.send(READ_BATTERY),
            Stage::Listening if wanting && baud_rate >= Some(FAST_BAUD_RATE) => {
                self.set(&[&FAST_OUTPUTS[..], &[SAVE]].concat());
                Stage::Done
            }
            Stage::Listening if wanting => {
                self.set(&[FAST_BAUD]);
                self.script.push_back(Command::ExpectBaudRate(FAST_BAUD_RATE));
                Stage::BaudRateSent
            }
            // Some change their baud rate only when it is saved, and some only when they restart.
            Stage::BaudRateSent if idle_s > 0.5 => {
                self.set(&[SAVE]);
                Stage::BaudRateSaved
            }
            Stage::BaudRateSaved if idle_s > 0.5 => {
                if baud_rate >= Some(9600) && rate_hz < Some(18.0) {
                    self.set(&SLOW_OUTPUTS);
                }
                Stage::Done
            }
            stage => stage,
        };
    }

    fn set(&mut self, settings: &[Setting]) {
        settings.iter().flat_map(|&setting| [UNLOCK, setting]).for_each(|setting| self.send(setting));
    }

    fn send(&mut self, (register, value): Setting) {
        let [low, high] = value.to_le_bytes();
        self.script.push_back(Command::Send(vec![0xFF, 0xAA, register, low, high]));
    }
}

/// Gathers packets into readings.
#[derive(Default)]
struct Burst {
    packets: usize,
    previous_type: u8,
    reading: Reading,
    /// One bit for each useful type in this burst.
    types: u16,
    /// The same for the last few bursts. Knowing what a burst holds, its reading need not wait for the next.
    earlier_types: [u16; 4],
    sent: bool,
}

impl Burst {
    /// Noise can pass for one packet, but hardly for two.
    fn is_established(&self) -> bool {
        self.packets >= 2
    }

    fn usual(&self) -> u16 {
        self.earlier_types.iter().fold(0, |all, types| all | types)
    }

    fn take(&mut self, kind: u8, [a, b, c, d]: [f64; 4], decoded: &mut Decoded) {
        self.packets += 1;
        if kind <= std::mem::replace(&mut self.previous_type, kind) {
            self.send(decoded);
            self.earlier_types.rotate_right(1);
            self.earlier_types[0] = std::mem::take(&mut self.types);
            (self.reading, self.sent) = (Reading::default(), false);
        }
        let Reading { world_from_sensor, turn_rad_s, force_m_s2 } = &mut self.reading;
        match kind {
            FORCE => *force_m_s2 = Some(Vector::new(a, b, c) * FULL_FORCE_M_S2),
            TURN => *turn_rad_s = Some(Vector::new(a, b, c) * FULL_TURN_RAD_S),
            ANGLES => *world_from_sensor = Some(Rotation::from_euler_angles(a * PI, b * PI, c * PI)),
            // It comes after the angles and replaces them, since they lose precision near the vertical.
            QUATERNION => *world_from_sensor = rotation(&[a, b, c, d]).or(*world_from_sensor),
            _ => return,
        }
        self.types |= bit(kind);
        if self.types == self.usual() && self.earlier_types[1] != 0 {
            self.send(decoded);
        }
    }

    fn send(&mut self, decoded: &mut Decoded) {
        if self.is_established() && !std::mem::replace(&mut self.sent, true) {
            decoded.add(None, None, self.reading);
        }
    }
}

/// Words as shares of their full scale.
fn words<const N: usize>(bytes: &[u8]) -> [f64; N] {
    std::array::from_fn(|at| f64::from(i16::from_le_bytes([bytes[2 * at], bytes[2 * at + 1]])) / FULL_COUNT)
}

/// The register reads zero just after a save.
fn charge(centivolts: u16) -> Option<u8> {
    let within = (centivolts > 0).then_some(centivolts)?.clamp(DISCHARGE[0].0, DISCHARGE[DISCHARGE.len() - 1].0);
    let &[(low, from), (high, to)] = DISCHARGE.array_windows().find(|[_, upper]| within <= upper.0)?;
    Some((from + (to - from) * (within - low) / (high - low)) as u8)
}

fn advertises(properties: &PeripheralProperties) -> bool {
    let mut names = properties.advertisement_name.iter().chain(&properties.local_name);
    names.any(|name| name.starts_with("WT") || name.contains("WT9")) || properties.services.contains(&SERVICE)
}

/// Force, turn and angles as shares of their full scale.
fn shares(reading: &Reading) -> [Option<Vector>; 3] {
    let angles = reading.world_from_sensor.map(|rotation| rotation.euler_angles());
    [
        reading.force_m_s2.map(|force| force / FULL_FORCE_M_S2),
        reading.turn_rad_s.map(|turn| turn / FULL_TURN_RAD_S),
        angles.map(|(roll, pitch, yaw)| Vector::new(roll, pitch, yaw) / PI),
    ]
}

/// The cast saturates, as the sensor does.
fn word(share: f64) -> [u8; 2] {
    ((share * FULL_COUNT).round() as i16).to_le_bytes()
}

fn encode_packets(Sample { reading, .. }: &Sample) -> Vec<u8> {
    let vectors = shares(reading).map(|vector| vector.map(|vector| [vector.x, vector.y, vector.z, 0.0]));
    let contents = vectors.into_iter().chain([reading.world_from_sensor.map(wxyz)]);
    let mut bytes = Vec::new();
    for (kind, shares) in [FORCE, TURN, ANGLES, QUATERNION].into_iter().zip(contents) {
        let Some(shares) = shares else { continue };
        let packet = [&[START, kind], shares.map(word).as_flattened()].concat();
        bytes.extend(packet.iter().chain(&[byte_sum(&packet)]));
    }
    bytes
}

fn encode_frame(Sample { reading, .. }: &Sample) -> Vec<u8> {
    let shares = shares(reading).into_iter().flat_map(|vector| <[f64; 3]>::from(vector.unwrap_or_default()));
    [START, MOTION].into_iter().chain(shares.flat_map(word)).collect()
}
