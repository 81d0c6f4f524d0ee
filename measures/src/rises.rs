//! Rises from a seat, found from the thighs' lean whatever the activity is called.

use kinefold_models::{Activity, Estimate, Segment, Source, Vector};
use kinefold_tracker::SILENT_S;

use crate::figure::{Basis, Figure, Figures, Grade, best_graded};
use crate::instant::sensed_limbs;

/// Both thighs lean further than this from upright in sitting, and less than the next in standing.
const SEATED_DEG: f64 = 60.0;
const STANDING_DEG: f64 = 30.0;
/// A rise starts and ends when the thighs are this far from how they lean in sitting and in standing.
const MOVED_DEG: f64 = 5.0;
/// Shanks that lean further are lying or kneeling.
const SHANK_DEG: f64 = 50.0;
/// The length of a thigh and of a shank, and the height of the upper body's weight above the hips.
const LEG_PART_M: f64 = 0.42;
const TRUNK_M: f64 = 0.3;
/// Weight this far behind the ankles needs a seat, which tells sitting from a squat. With no trunk to go by, the hips
/// must be further back.
const BEHIND_M: f64 = 0.22;
const HIPS_BEHIND_M: f64 = 0.29;
/// The thighs have stopped rising when they gain nothing for this long.
const SETTLED_S: f64 = 0.3;
const RISE_S: std::ops::Range<f64> = 0.2..15.0;
/// Rises that follow each other within this make one test.
const TEST_PAUSE_S: f64 = 10.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rise {
    start_s: f64,
    end_s: f64,
    grade: Grade,
}

struct Legs {
    /// That of the thigh which leans more.
    lean_deg: f64,
    is_seated: bool,
    grade: Grade,
}

impl Legs {
    fn of(estimate: &Estimate) -> Option<Self> {
        let parts = [Segment::ThighL, Segment::ThighR, Segment::ShankL, Segment::ShankR];
        let sources = parts.map(|segment| estimate.segments[segment.index()]);
        let is_measured = sources[..2] == [Some(Source::Measured); 2];
        let is_inferable = sensed_limbs(estimate.live)[2..] == [true; 2] && estimate.activity != Activity::Unknown;
        (sources.iter().all(Option::is_some) && (is_measured || is_inferable)).then_some(())?;

        let up = |segment: Segment| estimate.pose[segment] * Vector::z();
        let [thigh_l, thigh_r, shank_l, shank_r] = parts.map(up);
        let is_low = thigh_l.z.max(thigh_r.z) < SEATED_DEG.to_radians().cos()
            && shank_l.z.min(shank_r.z) > SHANK_DEG.to_radians().cos();
        let is_seated = is_low && {
            let back = (thigh_l + thigh_r).xy().normalize();
            let hips_m = LEG_PART_M * (thigh_l + thigh_r + shank_l + shank_r).xy().dot(&back) / 2.0;
            match estimate.segments[Segment::Chest.index()] {
                Some(_) => hips_m + TRUNK_M * up(Segment::Chest).xy().dot(&back) > BEHIND_M,
                None => hips_m > HIPS_BEHIND_M,
            }
        };
        let lean_deg = thigh_l.z.min(thigh_r.z).clamp(-1.0, 1.0).acos().to_degrees();
        Some(Self { lean_deg, is_seated, grade: Grade::new(estimate.calibrated, is_measured) })
    }
}

#[derive(Default)]
pub(crate) struct Rises {
    found: Vec<Rise>,
    /// Whether the legs were ever known.
    pub is_supported: bool,
    /// The thighs' lean since the wearer was last seen seated, with its times.
    leans: Vec<(f64, f64)>,
    grade: Option<Grade>,
    /// The least lean in that time, and when it was reached.
    least: (f64, f64),
    last_s: f64,
}

impl Rises {
    pub fn add(&mut self, estimate: &Estimate) {
        let time_s = estimate.time_s;
        let Some(legs) = Legs::of(estimate) else { return };
        self.is_supported = true;
        let is_lost = time_s - std::mem::replace(&mut self.last_s, time_s) > SILENT_S;
        let has_settled = time_s - self.least.0 > SETTLED_S || legs.lean_deg > self.least.1 + MOVED_DEG;
        if is_lost || (self.least.1 < STANDING_DEG && has_settled) {
            self.close();
        }
        if legs.is_seated
            && self.leans.first().is_none_or(|&(_, seated_deg)| legs.lean_deg > seated_deg - MOVED_DEG / 5.0)
        {
            self.leans.clear();
            (self.grade, self.least) = (Some(legs.grade), (time_s, legs.lean_deg));
        }
        let Some(grade) = self.grade else { return };
        // Only the latest moment in the seat matters, however long the wearer sits there.
        if self.leans.len() > 1 && legs.lean_deg > self.leans[0].1 - MOVED_DEG {
            self.leans.truncate(1);
        }
        self.leans.push((time_s, legs.lean_deg));
        self.grade = Some(grade.and(legs.grade));
        if legs.lean_deg < self.least.1 - 0.5 {
            self.least = (time_s, legs.lean_deg);
        }
        if self.leans.get(1).is_some_and(|&(left_s, _)| time_s - left_s > RISE_S.end) {
            self.close();
        }
    }

    /// Call it after the last estimate too.
    pub fn close(&mut self) {
        let leans = std::mem::take(&mut self.leans);
        let upright = leans.iter().find(|&&(_, lean_deg)| lean_deg < self.least.1 + MOVED_DEG);
        if let (Some(grade), Some(&(start_s, _)), Some(&(end_s, _))) = (self.grade.take(), leans.get(1), upright)
            && self.least.1 < STANDING_DEG
            && RISE_S.contains(&(end_s - start_s))
        {
            self.found.push(Rise { start_s, end_s, grade });
        }
    }

    /// The scores come from the first run that is long enough, and never from the best.
    pub fn figures(&self, list: &mut Vec<Figure>) {
        let Some((grade, times_s)) = best_graded(self.found.iter().map(|rise| (rise.grade, rise.end_s - rise.start_s)))
        else {
            return;
        };
        let basis_of = |rises: &[Rise]| Basis::Angles(rises.iter().fold(grade, |all, rise| all.and(rise.grade)));
        let mut figures = Figures { list, activity: "", side: None, basis: Basis::Angles(grade) };
        figures.mean("sit_to_stand_time", times_s, "s");
        figures.basis = basis_of(&self.found);
        figures.count("sit_to_stands", self.found.len());
        let runs = || self.found.chunk_by(|before, next| next.start_s - before.end_s <= TEST_PAUSE_S);
        if let Some(five) = runs().find_map(|run| run.get(..5)) {
            figures.basis = basis_of(five);
            figures.add("five_times_sit_to_stand", five[4].end_s - five[0].start_s, "s", None);
        }
        // The last rise of a test that lasted its 30 s may end up to one round before them.
        let lasts = |run: &&[Rise]| {
            let (first, last) = (run[0], run[run.len() - 1]);
            run.len() > 1 && last.end_s - first.start_s + (last.end_s - first.end_s) / (run.len() - 1) as f64 >= 30.0
        };
        if let Some(run) = runs().find(lasts) {
            figures.basis = basis_of(run);
            figures.count(
                "thirty_second_sit_to_stands",
                run.iter().filter(|rise| rise.end_s - run[0].start_s <= 30.0).count(),
            );
        }
    }
}
