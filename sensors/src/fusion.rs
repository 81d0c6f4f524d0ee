//! An orientation for sensors that send only a rate of turn and a specific force.

use kinefold_models::{Rotation, Sample, Vector};
use nalgebra::Quaternion;
use vqf_rs::VQF;

/// The filter needs a steady rate, so samples are interpolated to this one, which none exceeds.
const TICK_S: f64 = 0.005;
/// After a longer silence the limb may be anywhere, and the filter starts again.
const LONGEST_GAP_S: f64 = 0.25;

/// VQF (Laidig and Seel, 2023) on one sensor. The heading starts anywhere and follows the gyroscope.
pub(crate) struct Fusion {
    filter: VQF,
    time_s: f64,
    /// How far the filter is behind `time_s`; less than a tick.
    behind_s: f64,
    turn_rad_s: Vector,
    force_m_s2: Vector,
}

impl Fusion {
    /// Gives the sample an orientation if it lacks one and has what it takes.
    pub fn complete(fusion: &mut Option<Box<Self>>, sample: &mut Sample) {
        let Sample { time_s, ref mut reading, .. } = *sample;
        let (None, Some(turn_rad_s), Some(force_m_s2)) =
            (reading.world_from_sensor, reading.turn_rad_s, reading.force_m_s2)
        else {
            return;
        };
        fusion.take_if(|fusion| time_s - fusion.time_s > LONGEST_GAP_S);
        let fusion = fusion.get_or_insert_with(|| {
            let mut filter = VQF::new(TICK_S, None, None, None);
            filter.update_acc(force_m_s2.into());
            Box::new(Self { filter, time_s, behind_s: 0.0, turn_rad_s, force_m_s2 })
        });
        reading.world_from_sensor = Some(fusion.advance(time_s, turn_rad_s, force_m_s2));
    }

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
