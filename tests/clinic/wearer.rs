//! A simulated person with WitMotion sensors on serial cables, strapped on at odd angles.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use kinefold_clinic::Plan;
use kinefold_models::{Motion, Placement, Placements, Rotation, Sample, Vector};
use kinefold_sensors::devices::WITMOTION;
use kinefold_trainer::{generated, virtual_samples};

#[path = "../sensors/rig/cable.rs"]
mod cable;

const RATE_HZ: f64 = 50.0;

fn worn(motion: &Motion) -> VecDeque<Sample> {
    virtual_samples(motion, Plan::default().placements.into_iter().collect(), RATE_HZ, 1).into()
}

/// The motion with one frame of it lasting so long.
fn held(mut motion: Motion, frame: usize, duration_s: f64) -> Motion {
    let count = (duration_s * motion.rate_hz) as usize;
    motion.poses.splice(frame..frame, vec![motion.poses[frame]; count]);
    motion.pelvis_m.splice(frame..frame, vec![motion.pelvis_m[frame]; count]);
    motion
}

/// Plugs in cables named after their placements, and takes orders until the sender is dropped:
/// `do ACTIVITY SECONDS`, `hold ACTIVITY SECONDS`, `shake PLACEMENT`, `unplug PLACEMENT`, `plug PLACEMENT` and `restrap`.
pub fn start(folder: &Path) -> Sender<String> {
    let (sender, orders) = channel::<String>();
    let placements: Vec<Placement> = Placements::from_iter(Plan::default().placements).iter().collect();
    let mut cables: Vec<_> = placements.iter().map(|placement| cable::Cable::new(folder, placement.name())).collect();
    let take = |activity: &str, duration_s: f64| generated::take(5, activity, duration_s).unwrap();
    let mut standing = worn(&held(take("knee_bends", 1.0), 0, 2.0));
    standing.truncate(50 * placements.len());
    std::thread::spawn(move || {
        let (mut queue, mut shaken, mut day, start) = (VecDeque::new(), None, 0.0, Instant::now());
        for tick in 0.. {
            std::thread::sleep(Duration::from_secs_f64(f64::from(tick) / RATE_HZ).saturating_sub(start.elapsed()));
            let place = |name: &str| placements.iter().position(|own| own.name() == name).unwrap();
            match orders.try_recv().as_ref().map(|order| order.split(' ').collect::<Vec<_>>()).as_deref() {
                Ok(["do", activity, seconds]) => queue = worn(&take(activity, seconds.parse().unwrap())),
                Ok(["hold", activity, seconds]) => {
                    let motion = take(activity, 1.0);
                    queue = worn(&held(motion.clone(), motion.poses.len() / 2, seconds.parse().unwrap()));
                }
                Ok(["shake", name]) => shaken = Some((place(name), tick + 100)),
                Ok([verb @ ("plug" | "unplug"), name]) => cables[place(name)].set_plugged(*verb == "plug"),
                Ok(["restrap"]) => day += 1.0,
                Ok(other) => panic!("{other:?}"),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return,
            }
            if queue.is_empty() {
                queue = standing.clone();
            }
            for (at, mut sample) in queue.drain(..placements.len()).enumerate() {
                let segment_from_sensor = Rotation::from_euler_angles(2.5 * day, 0.3, at as f64 + day);
                let shake_rad_s = if shaken.is_some_and(|(own, until)| own == at && tick < until) { 8.0 } else { 0.0 };
                let reading = &mut sample.reading;
                reading.world_from_sensor = reading.world_from_sensor.map(|own| own * segment_from_sensor);
                reading.turn_rad_s =
                    reading.turn_rad_s.map(|own| segment_from_sensor.inverse() * own + Vector::x() * shake_rad_s);
                reading.force_m_s2 = reading.force_m_s2.map(|own| segment_from_sensor.inverse() * own);
                cables[at].send(&(WITMOTION.serial.as_ref().unwrap().encode)(&sample));
            }
        }
    });
    sender
}
