//! WitMotion's serial protocol (WT901, JY901, HWT905).
//!
//! A packet is `0x55`, a type, four little-endian 16-bit words and the sum of those ten bytes. One reading is a burst
//! of packets in rising order of type, with no counter and no time. The world has Z up.

use std::f64::consts::PI;

use kinefold_models::{GRAVITY_M_S2, Reading, Rotation, Vector};
use nalgebra::Quaternion;

use super::{Codec, Device};

/// WitMotion sensors on a serial port.
pub const WITMOTION: Device = Device {
    name: "witmotion",
    baud_rates: &[115_200, 9600, 230_400, 921_600, 460_800, 57_600, 38_400, 19_200, 4800],
    codec: || Box::<Decoder>::default(),
    encode,
};

const START: u8 = 0x55;
const PACKET_BYTES: usize = 11;
const TYPES: std::ops::RangeInclusive<u8> = 0x50..=0x5A;
const FORCE: u8 = 0x51;
const TURN: u8 = 0x52;
const ANGLES: u8 = 0x53;
const QUATERNION: u8 = 0x59;
const FULL_COUNT: f64 = 32768.0;
const FULL_FORCE_M_S2: f64 = 16.0 * GRAVITY_M_S2;
const FULL_TURN_RAD_S: f64 = 2000.0 * PI / 180.0;

#[derive(Default)]
struct Decoder {
    window: [u8; PACKET_BYTES],
    previous_type: u8,
    reading: Reading,
    /// One bit for each useful type in this burst.
    burst: u16,
    /// The same for the last few bursts. Knowing what a burst holds, its reading need not wait for the next.
    earlier_bursts: [u16; 4],
    sent: bool,
}

impl Codec for Decoder {
    fn decode(&mut self, bytes: &[u8], readings: &mut Vec<Reading>) {
        for &byte in bytes {
            self.window.copy_within(1.., 0);
            self.window[PACKET_BYTES - 1] = byte;
            let [start, kind, words @ .., sum] = self.window;
            if start == START && TYPES.contains(&kind) && sum == checksum(&self.window[..PACKET_BYTES - 1]) {
                self.window = [0; PACKET_BYTES];
                let word = |at: usize| f64::from(i16::from_le_bytes([words[2 * at], words[2 * at + 1]])) / FULL_COUNT;
                self.take(kind, [0, 1, 2, 3].map(word), readings);
            }
        }
    }
}

impl Decoder {
    fn take(&mut self, kind: u8, [a, b, c, d]: [f64; 4], readings: &mut Vec<Reading>) {
        if kind <= std::mem::replace(&mut self.previous_type, kind) {
            self.send(readings);
            self.earlier_bursts.rotate_right(1);
            self.earlier_bursts[0] = std::mem::take(&mut self.burst);
            (self.reading, self.sent) = (Reading::default(), false);
        }
        let quaternion = Quaternion::new(a, b, c, d);
        match kind {
            FORCE => self.reading.force_m_s2 = Some(Vector::new(a, b, c) * FULL_FORCE_M_S2),
            TURN => self.reading.turn_rad_s = Some(Vector::new(a, b, c) * FULL_TURN_RAD_S),
            ANGLES => self.reading.world_from_sensor = Some(Rotation::from_euler_angles(a * PI, b * PI, c * PI)),
            // It comes after the angles and replaces them, since they lose precision near the vertical.
            QUATERNION if (quaternion.norm() - 1.0).abs() < 0.05 => {
                self.reading.world_from_sensor = Some(Rotation::new_normalize(quaternion));
            }
            _ => return,
        }
        self.burst |= 1 << (kind - TYPES.start());
        if self.burst == self.earlier_bursts.iter().fold(0, |all, burst| all | burst) && self.earlier_bursts[1] != 0 {
            self.send(readings);
        }
    }

    fn send(&mut self, readings: &mut Vec<Reading>) {
        let has_tilt = self.reading.world_from_sensor.is_some() || self.reading.force_m_s2.is_some();
        if has_tilt && !std::mem::replace(&mut self.sent, true) {
            readings.push(self.reading);
        }
    }
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}

fn encode(reading: &Reading) -> Vec<u8> {
    let scaled = |vector: Vector, full: f64| [vector.x / full, vector.y / full, vector.z / full, 0.0];
    let angles = reading.world_from_sensor.map(|rotation| rotation.euler_angles());
    let packets = [
        (FORCE, reading.force_m_s2.map(|force| scaled(force, FULL_FORCE_M_S2))),
        (TURN, reading.turn_rad_s.map(|turn| scaled(turn, FULL_TURN_RAD_S))),
        (ANGLES, angles.map(|(roll, pitch, yaw)| scaled(Vector::new(roll, pitch, yaw), PI))),
        (QUATERNION, reading.world_from_sensor.map(|rotation| [rotation.w, rotation.i, rotation.j, rotation.k])),
    ];
    let mut bytes = Vec::with_capacity(packets.len() * PACKET_BYTES);
    for (kind, words) in packets {
        let Some(words) = words else { continue };
        let start = bytes.len();
        bytes.extend([START, kind]);
        // The cast saturates, as the sensor does.
        bytes.extend(words.iter().flat_map(|word| ((word * FULL_COUNT).round() as i16).to_le_bytes()));
        bytes.push(checksum(&bytes[start..]));
    }
    bytes
}
