//! Each sensor's recent history, and the cues made from it.

use kinefold_models::rotation::{between, twist_rad};
use kinefold_models::{Channel, Cue, Frame, GRAVITY_M_S2, Placement, Placements, Pose, Reading, Rotation, Vector};

/// A sensor that says nothing for this long is silent. Shorter losses are bridged.
pub const SILENT_S: f64 = 0.25;
/// A reading that repeats to the last bit for this long, with at least this rate of turn, is frozen.
const FROZEN_S: f64 = 0.5;
const FROZEN_RAD_S: f64 = 1e-4;
/// How far the last rate of turn is trusted to carry an orientation over a lost sample.
const COAST_S: f64 = 0.05;
/// The spans of history: an impact, a swing of a limb, and a whole movement.
pub(crate) const HISTORY_S: [f64; 3] = [0.03, 0.13, 0.5];
/// How fast a limb's rate of turn ordinarily changes.
const LIMB_RAD_S2: f64 = 20.0;
/// Readings beyond these are glitches, and must not linger in the history. Common gyroscopes clip at 2000°/s.
const FASTEST_RAD_S: f64 = 34.0;
const HARDEST_M_S2: f64 = 200.0;
/// Below this mean rate of turn a sensor is still; the sway of quiet standing stays under it.
const STILL_RAD_S: f64 = 0.12;

/// One sensor's state. Vectors are in its own axes, except for the world's accelerations.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sense {
    heard_s: f64,
    heard: Rotation,
    /// The latest orientation, carried on to the current frame if its sample was lost.
    pub world_from_sensor: Rotation,
    /// The latest rate of turn, from the orientations if there is no gyroscope.
    pub turn_rad_s: Vector,
    /// How far the reported heading moved in this frame beyond what the gyroscope felt.
    pub(crate) slip_rad: f64,
    /// How far the limb may have turned since the last sample, beyond what coasting foresees.
    pub(crate) stale_rad: f64,
    /// False for a bare accelerometer.
    pub(crate) has_heading: bool,
    forced_s: Option<f64>,
    pub(crate) mean_up: [Vector; 3],
    pub(crate) mean_turn_rad_s: [Vector; 3],
    pub(crate) mean_acceleration_m_s2: [Vector; 3],
    turn_level_rad_s: f64,
    pub(crate) acceleration_level_m_s2: f64,
}

impl Sense {
    fn after(before: Option<&Self>, time_s: f64, reading: &Reading) -> Option<Self> {
        let heard = reading
            .world_from_sensor
            .or_else(|| reading.force_m_s2.map(|force| between(&capped(force, HARDEST_M_S2), &Vector::z())))?;
        let step_s = before.map_or(f64::INFINITY, |before| (time_s - before.heard_s).max(1e-4));
        let turned =
            || before.map_or(Vector::zeros(), |before| (before.heard.inverse() * heard).scaled_axis() / step_s);
        // Exact zeros are a placeholder or a dead band, and the orientations know better.
        let gyroscope = reading.turn_rad_s.filter(|turn| *turn != Vector::zeros());
        let turn_rad_s = capped(gyroscope.unwrap_or_else(turned), FASTEST_RAD_S);
        let mut now = Self {
            heard_s: time_s,
            heard,
            world_from_sensor: heard,
            turn_rad_s,
            slip_rad: 0.0,
            stale_rad: 0.0,
            has_heading: reading.world_from_sensor.is_some(),
            ..before.copied().unwrap_or_default()
        };
        let is_whole = |turn_rad_s: Vector| turn_rad_s.amax() < 0.99 * FASTEST_RAD_S;
        if let Some(before) =
            before.filter(|before| gyroscope.is_some() && is_whole(before.turn_rad_s) && is_whole(turn_rad_s))
        {
            let felt = before.heard * Rotation::from_scaled_axis((before.turn_rad_s + turn_rad_s) * (step_s / 2.0));
            now.slip_rad = twist_rad(&(heard * felt.inverse()));
        }

        let shares = HISTORY_S.map(|span_s| 1.0 - (-step_s / span_s).exp());
        let follow = |means: &mut [Vector; 3], value: Vector| {
            means.iter_mut().zip(shares).for_each(|(mean, share)| *mean += (value - *mean) * share);
        };
        follow(&mut now.mean_up, heard.inverse_transform_vector(&Vector::z()));
        follow(&mut now.mean_turn_rad_s, turn_rad_s);
        now.turn_level_rad_s += (turn_rad_s.norm() - now.turn_level_rad_s) * shares[1];
        if let Some(force) = reading.force_m_s2 {
            let acceleration = heard * capped(force, HARDEST_M_S2) - Vector::z() * GRAVITY_M_S2;
            now.forced_s = Some(time_s);
            follow(&mut now.mean_acceleration_m_s2, acceleration);
            now.acceleration_level_m_s2 += (acceleration.norm() - now.acceleration_level_m_s2) * shares[1];
            if before.is_none() {
                // The longest mean is a velocity in all but scale, which one sample says nothing about.
                now.mean_acceleration_m_s2[2] = Vector::zeros();
            }
        }
        Some(now)
    }

    /// The direction of up, in the sensor's axes.
    pub fn up(&self) -> Vector {
        self.world_from_sensor.inverse_transform_vector(&Vector::z())
    }

    fn gives(&self, cue: Cue) -> bool {
        cue != Cue::Force || self.forced_s.is_some_and(|forced_s| self.heard_s - forced_s < SILENT_S)
    }

    fn write(&self, cue: Cue, segment_from_sensor: &Rotation, numbers: &mut [f32]) {
        let mut free = numbers.iter_mut();
        let mut put = |values: &[f64]| values.iter().zip(&mut free).for_each(|(&value, slot)| *slot = value as f32);
        let up = self.up();
        match cue {
            Cue::Tilt => put((segment_from_sensor * up).as_slice()),
            Cue::Turn => {
                let [brief, middle, _] = self.mean_turn_rad_s;
                let (leaned, leaned_long) = (up - self.mean_up[1], up - self.mean_up[2]);
                for part in
                    [up, soften(leaned, 0.07), soften(leaned_long, 0.12), soften(brief, 0.6), soften(middle, 0.5)]
                {
                    put((segment_from_sensor * part).as_slice());
                }
                put(&[(self.turn_level_rad_s + 0.2).ln()]);
            }
            Cue::Twin => {}
            Cue::Force => {
                let segment_from_world = segment_from_sensor * self.world_from_sensor.inverse();
                for (mean, gentle_m_s2) in self.mean_acceleration_m_s2.into_iter().zip([1.5, 1.0, 0.4]) {
                    put((segment_from_world * soften(mean, gentle_m_s2)).as_slice());
                }
                let travel = soften(self.mean_acceleration_m_s2[2], 0.4);
                put(&[travel.z, travel.xy().norm(), (self.acceleration_level_m_s2 + 0.7).ln()]);
            }
        }
    }

    /// The runs of a cue's numbers that share a unit, as (length, importance). Tilt says most about a pose.
    pub fn parts(cue: Cue) -> &'static [(usize, f32)] {
        match cue {
            Cue::Tilt => &[(3, 1.0)],
            Cue::Twin => &[(9, 1.0)],
            Cue::Turn => &[(3, 2.0), (3, 1.0), (3, 1.0), (3, 1.0), (3, 1.0), (1, 1.0)],
            Cue::Force => &[(3, 1.0), (3, 1.0), (3, 1.0), (2, 1.0), (1, 0.7)],
        }
    }
}

fn capped(vector: Vector, most: f64) -> Vector {
    vector * (most / vector.amax()).min(1.0)
}

/// Keeps a vector's direction but grows only as the logarithm beyond `gentle`, so that a jump does not drown a squat.
fn soften(vector: Vector, gentle: f64) -> Vector {
    let size = vector.norm() / gentle + 1e-9;
    vector * ((1.0 + size).ln() / (size * gentle))
}

/// The state of every sensor that is sending.
#[derive(Debug, Clone, Default)]
pub struct Senses {
    senses: [Option<Sense>; Placement::COUNT],
    /// Each sensor's latest reading, and when it first came.
    repeats: [(Reading, f64); Placement::COUNT],
    time_s: Option<f64>,
    still_s: f64,
}

impl Senses {
    /// Takes the next frame, and returns the time since the one before.
    pub fn update(&mut self, frame: &Frame) -> Option<f64> {
        for ((sense, reading), (repeated, since_s)) in
            self.senses.iter_mut().zip(&frame.readings).zip(&mut self.repeats)
        {
            if let Some(reading) = reading.filter(|reading| reading != repeated) {
                (*repeated, *since_s) = (reading, frame.time_s);
            }
            // A sensor that claims to be turning while nothing changes is frozen, which is as good as silent.
            let is_turning = repeated.turn_rad_s.is_some_and(|turn| turn.amax() > FROZEN_RAD_S);
            let reading = reading.filter(|_| !(is_turning && frame.time_s - *since_s > FROZEN_S));
            sense.take_if(|sense| frame.time_s - sense.heard_s > SILENT_S);
            if let Some(now) = reading.as_ref().and_then(|reading| Sense::after(sense.as_ref(), frame.time_s, reading))
            {
                *sense = Some(now);
            } else if let Some(sense) = sense {
                let coast_s = (frame.time_s - sense.heard_s).min(COAST_S);
                sense.world_from_sensor = sense.heard * Rotation::from_scaled_axis(sense.turn_rad_s * coast_s);
                sense.slip_rad = 0.0;
                let age_s = frame.time_s - sense.heard_s;
                sense.stale_rad = age_s * (LIMB_RAD_S2 * age_s / 2.0) + (age_s - coast_s) * sense.turn_rad_s.norm();
            }
        }
        let step_s = self.time_s.replace(frame.time_s).map(|before_s| (frame.time_s - before_s).max(0.0));
        let is_still = self.senses.iter().flatten().all(|sense| sense.mean_turn_rad_s[1].norm() < STILL_RAD_S);
        self.still_s = match step_s {
            Some(step_s) if is_still && step_s <= SILENT_S && !self.live().is_empty() => self.still_s + step_s,
            _ => 0.0,
        };
        step_s
    }

    /// A sensor's state, unless it is silent.
    pub fn get(&self, placement: Placement) -> Option<&Sense> {
        self.senses[placement.index()].as_ref()
    }

    /// Writes a channel's numbers, unscaled and in its segment's axes, and returns whether it is heard.
    pub fn write(
        &self,
        channel: &Channel,
        segment_from_sensor: &Rotation,
        last_pose: Option<&Pose>,
        numbers: &mut [f32],
    ) -> bool {
        let Some(sense) = self.get(channel.placement).filter(|sense| sense.gives(channel.cue)) else { return false };
        if channel.cue != Cue::Twin {
            sense.write(channel.cue, segment_from_sensor, numbers);
            return true;
        }
        let pair = [channel.placement, channel.placement.mirrored()];
        let Some(pose) = last_pose.filter(|_| self.get(pair[1]).is_some()) else { return false };
        let [own, twin] = pair.map(|placement| pose[placement.segment()].to_rotation_matrix().into_inner());
        let level = own.fixed_rows::<2>(0).transpose() * twin.fixed_rows::<2>(0);
        numbers.iter_mut().zip(level.iter()).for_each(|(slot, &value)| *slot = value as f32);
        true
    }

    /// The sensors that are not silent.
    pub fn live(&self) -> Placements {
        Placement::ALL.into_iter().filter(|&placement| self.get(placement).is_some()).collect()
    }

    /// How long all of them have been still.
    pub fn still_s(&self) -> f64 {
        self.still_s
    }
}
