//! An orientation for sensors that send only a rate of turn and a specific force.

use kinefold_models::{Rotation, Sample, Vector};
use nalgebra::Quaternion;
use vqf_rs::VQF;

/// The filter needs a steady rate, so samples are interpolated to this one, which none exceeds.
const TICK_S: f64 = 0.005;
/// After a longer silence the limb may be anywhere, and the filter starts again.
const LONGEST_GAP_S: f64 = 0.25;

/// Fills in one sensor's missing orientations.
#[derive(Default)]
pub(crate) struct Fusion {
    /// The last orientation that the sensor gave itself, with its time.
    given: Option<(f64, Rotation)>,
    fused: Option<Box<Fused>>,
}

/// VQF (Laidig and Seel, 2023). The heading starts anywhere and follows the gyroscope.
struct Fused {
    filter: VQF,
    time_s: f64,
    /// How far the filter is behind `time_s`; less than a tick.
    behind_s: f64,
    turn_rad_s: Vector,
    force_m_s2: Vector,
}

impl Fusion {
    /// Gives the sample an orientation if it lacks one and has what it takes.
    pub fn complete(&mut self, sample: &mut Sample) {
        let Sample { time_s, ref mut reading, .. } = *sample;
        if let Some(world_from_sensor) = reading.world_from_sensor {
            self.given = Some((time_s, world_from_sensor));
            return;
        }
        // A sensor that only lost a message keeps its own heading.
        if let Some((given_s, given)) = self.given.filter(|(given_s, _)| time_s - given_s <= LONGEST_GAP_S) {
            let turned = reading.turn_rad_s.unwrap_or_default() * (time_s - given_s);
            reading.world_from_sensor = Some(given * Rotation::from_scaled_axis(turned));
        } else if let Some((turn_rad_s, force_m_s2)) = reading.turn_rad_s.zip(reading.force_m_s2) {
            self.fused.take_if(|fused| time_s - fused.time_s > LONGEST_GAP_S);
            let fused = self.fused.get_or_insert_with(|| {
                let mut filter = VQF::new(TICK_S, None, None, None);
                filter.update_acc(force_m_s2.into());
                Box::new(Fused { filter, time_s, behind_s: 0.0, turn_rad_s, force_m_s2 })
            });
            reading.world_from_sensor = Some(fused.advance(time_s, turn_rad_s, force_m_s2));
        }
    }
}

impl Fused {
    fn advance(&mut self, time_s: f64, turn_rad_s: Vector, force_m_s2: Vector) -> Rotation {
        let step_s = (time_s - self.time_s).max(1e-9);
        self.behind_s += step_s;
        while self.behind_s >= TICK_S {
            self.behind_s -= TICK_S;
            // The turn is that of the tick's middle, and the force that of its end.
            let turn = turn_rad_s.lerp(&self.turn_rad_s, ((self.behind_s + TICK_S / 2.0) / step_s).min(1.0));
            let force = force_m_s2.lerp(&self.force_m_s2, (self.behind_s / step_s).min(1.0));
            self.filter.update(turn.into(), force.into(), None);
        }
        (self.time_s, self.turn_rad_s, self.force_m_s2) = (time_s.max(self.time_s), turn_rad_s, force_m_s2);
        let vqf_rs::Quaternion(w, x, y, z) = self.filter.quat_6d();
        Rotation::new_normalize(Quaternion::new(w, x, y, z)) * Rotation::from_scaled_axis(turn_rad_s * self.behind_s)
    }
}

#[cfg(test)]
mod tests {
    use kinefold_models::rotation::about_z;
    use kinefold_models::{Placement, Reading};

    use super::*;

    #[test]
    fn a_lost_orientation_keeps_the_sensors_heading() {
        let sample = |time_s, world_from_sensor| {
            let reading =
                Reading { world_from_sensor, turn_rad_s: Some(Vector::z()), force_m_s2: Some(Vector::z() * 9.81) };
            Sample { time_s, placement: Placement::Pelvis, reading }
        };
        let (mut fusion, mut lost) = (Fusion::default(), sample(0.01, None));
        fusion.complete(&mut sample(0.0, Some(about_z(2.0))));
        fusion.complete(&mut lost);
        assert!(lost.reading.world_from_sensor.unwrap().angle_to(&about_z(2.01)) < 1e-6);
    }
}
