//! Finds out which sensor goes where, as the wearer shakes each in turn.

use kinefold_models::{GRAVITY_M_S2, KitEntry, Placement, Placements, Rotation, Sample};

use crate::{Finding, Sensors, Source, SourceError, State};

/// Either of these, kept up, is a shake; picking a sensor up or turning it over is gentler or shorter.
const SHAKE_TURN_RAD_S: f64 = 3.0;
const SHAKE_FORCE_M_S2: f64 = 4.0;
const SHAKE_S: f64 = 0.8;
/// Smooths over the turning points of a shake.
const SMOOTHING_S: f64 = 0.2;
/// How much harder than any other a sensor must move.
const LEAD: f64 = 2.0;

/// A named set of places to wear sensors.
#[derive(Debug)]
pub struct Layout {
    /// Its name on the command line.
    pub name: &'static str,
    /// In the order in which they are asked for.
    pub placements: &'static [Placement],
}

impl Layout {
    /// The named kits: whole body, knee and gait, and arm.
    pub const ALL: [Self; 3] = {
        use Placement::*;
        [
            Self { name: "whole-body", placements: &[UpperArmL, UpperArmR, ForearmL, ForearmR, ShankL, ShankR] },
            Self { name: "knee-and-gait", placements: &[Pelvis, ThighL, ThighR, ShankL, ShankR] },
            Self { name: "arm", placements: &[Chest, UpperArmL, UpperArmR, ForearmL, ForearmR] },
        ]
    };
}

/// Tells which of several sensors is being shaken. A sample's placement serves only to tell them apart.
#[derive(Debug, Default)]
pub struct Shakes {
    motions: [Motion; Placement::COUNT],
    taken: Placements,
}

#[derive(Debug, Default, Clone, Copy)]
struct Motion {
    time_s: f64,
    world_from_sensor: Option<Rotation>,
    /// One is the least that counts as a shake.
    vigour: f64,
    shaken_s: f64,
}

impl Shakes {
    /// Whether this sample shows that its sensor alone has been shaken. Each sensor is named once.
    pub fn push(&mut self, Sample { time_s, placement, reading }: &Sample) -> bool {
        if self.taken.contains(*placement) {
            return false;
        }
        let rivals = Placement::ALL.into_iter().filter(|other| other != placement && !self.taken.contains(*other));
        let rivals = rivals.map(|other| self.motions[other.index()]).filter(|other| time_s - other.time_s < SHAKE_S);
        let rival = rivals.fold(0.0, |most, other| other.vigour.max(most));
        let motion = &mut self.motions[placement.index()];
        let step_s = (time_s - motion.time_s).clamp(1e-3, SMOOTHING_S);
        let turned = || Some(motion.world_from_sensor?.angle_to(&reading.world_from_sensor?) / step_s);
        let turn_rad_s = reading.turn_rad_s.map(|turn| turn.norm()).or_else(turned).unwrap_or(0.0);
        let force_m_s2 = reading.force_m_s2.map_or(0.0, |force| (force.norm() - GRAVITY_M_S2).abs());
        // Capped, so that one knock fades before it can pass for a shake.
        let vigour = (turn_rad_s / SHAKE_TURN_RAD_S).max(force_m_s2 / SHAKE_FORCE_M_S2).min(5.0);
        motion.vigour += (vigour - motion.vigour) * step_s / SMOOTHING_S;
        motion.shaken_s = if motion.vigour > (LEAD * rival).max(1.0) { motion.shaken_s + step_s } else { 0.0 };
        (motion.time_s, motion.world_from_sensor) = (*time_s, reading.world_from_sensor);
        let shaken = motion.shaken_s > SHAKE_S;
        if shaken {
            self.taken.insert(*placement);
        }
        shaken
    }
}

/// The sensors that a scan found, being read until each has its place.
pub struct Assignment {
    /// Each under a stand-in placement: the one with its own index.
    candidates: Vec<KitEntry>,
    sensors: Sensors,
    shakes: Shakes,
}

impl Assignment {
    /// Starts reading the first fifteen sensors found, inside a tokio runtime.
    pub fn start(findings: &[Finding]) -> Result<Self, SourceError> {
        let usable = findings.iter().filter_map(|found| Some((found.outcome.as_ref().ok()?.device, &found.address)));
        let candidates: Vec<_> = (Placement::ALL.into_iter().zip(usable))
            .map(|(placement, (device, address))| KitEntry {
                placement,
                device: Some(device.name.into()),
                address: address.clone(),
            })
            .collect();
        let sources = candidates.iter().map(Source::try_from).collect::<Result<_, _>>()?;
        Ok(Self { candidates, sensors: Sensors::start_with(sources, false)?, shakes: Shakes::default() })
    }

    /// Waits until every sensor streams or has failed to, and gives the addresses of those that failed.
    pub async fn ready(&mut self) -> Vec<String> {
        let (mut board, end) = (self.sensors.board(), tokio::time::sleep(std::time::Duration::from_secs(15)));
        let streams = |state: &State| matches!(state, State::Streaming { .. });
        tokio::select! {
            () = end => {}
            _ = async { board.wait_for(|all| all.iter().all(|status| streams(&status.state))).await.is_ok() } => {}
            () = async { while self.sensors.next().await.is_some() {} } => {}
        }
        board.borrow().iter().filter(|status| !streams(&status.state)).map(|status| status.address.clone()).collect()
    }

    /// Waits for a sensor that has no place yet to be shaken, and gives it this one. Safe to cancel.
    pub async fn shaken(&mut self, placement: Placement) -> Option<KitEntry> {
        loop {
            let sample = self.sensors.next().await?;
            if self.shakes.push(&sample) {
                return Some(KitEntry { placement, ..self.candidates[sample.placement.index()].clone() });
            }
        }
    }

    /// Lets the sensors go.
    pub async fn finish(self) {
        self.sensors.finish().await;
    }
}
