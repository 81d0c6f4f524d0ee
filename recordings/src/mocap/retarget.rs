//! From any rig to the one skeleton, in metres with Z up.

use std::f64::consts::FRAC_PI_2;

use kinefold_models::rotation::{about_x, about_z, between, twist_rad};
use kinefold_models::{Body, Motion, Pose, Rotation, Segment, Vector};

use super::anatomy::Anatomy;
use super::rig::{Placed, Rig};

/// Metres, centimetres, millimetres, inches, and the unit of files converted from ASF.
const METRES_PER_UNIT: [f64; 5] = [1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45];
/// From hip to ankle, in anyone over five years old.
const LEG_M: std::ops::Range<f64> = 0.53..1.1;
/// Segments that stand for several bones or none, each with the child whose origin it is swung to reach.
const SWUNG: [(Segment, Segment); 3] = [
    (Segment::Lumbar, Segment::Chest),
    (Segment::ClavicleL, Segment::UpperArmL),
    (Segment::ClavicleR, Segment::UpperArmR),
];

/// Every segment that can wear a sensor stays rigid with its bone.
pub(crate) fn retarget(rig: &Rig) -> Result<Motion, String> {
    let anatomy = Anatomy::of(rig)?;
    let scale = metres_per_unit(&anatomy);
    let body = measure_body(&anatomy, scale);
    let world_from_file = world_from_file(&anatomy);
    let (mut poses, mut pelvis_m) = (Vec::with_capacity(rig.frames().len()), Vec::new());
    for frame in rig.frames() {
        let placed = rig.place(Some(frame));
        let origin_m = |segment| world_from_file * anatomy.origin(&placed, segment) * scale;
        let mut pose =
            Pose { world_from_segment: Segment::ALL.map(|s| world_from_file * anatomy.rotation(&placed, s)) };
        let (pelvis, chest) = (pose[Segment::Pelvis], pose[Segment::Chest]);
        let halfway = pelvis.into_inner() + chest.into_inner() * pelvis.dot(&chest).signum();
        let mut start_m = origin_m(Segment::Pelvis) + pelvis * body.origin_m[Segment::Lumbar.index()];
        for (segment, child) in SWUNG {
            let reach = body.origin_m[child.index()];
            if segment == Segment::Lumbar {
                pose[segment] = aimed(Rotation::new_normalize(halfway), &reach, &(origin_m(child) - start_m));
                start_m += pose[segment] * reach;
            } else {
                let own_m = start_m + chest * body.origin_m[segment.index()];
                pose[segment] = aimed(chest, &reach, &(origin_m(child) - own_m));
            }
        }
        poses.push(pose);
        pelvis_m.push(origin_m(Segment::Pelvis));
    }
    for arm in [
        [Segment::UpperArmL, Segment::ForearmL, Segment::HandL],
        [Segment::UpperArmR, Segment::ForearmR, Segment::HandR],
    ] {
        if anatomy.bones.carrier(arm[1]) == anatomy.bones.origin(arm[1]) {
            move_pronation_to_forearm(&mut poses, arm);
        }
    }
    Ok(Motion { rate_hz: rig.rate_hz, body, poses, pelvis_m })
}

/// `rotation`, swung by the shortest way until `reach` points along `target`.
pub(crate) fn aimed(rotation: Rotation, reach: &Vector, target: &Vector) -> Rotation {
    if reach.norm().min(target.norm()) < 1e-3 { rotation } else { between(&(rotation * reach), target) * rotation }
}

/// Some rigs never twist the forearm and turn the hand instead, which no wrist can do.
fn move_pronation_to_forearm(poses: &mut [Pose], [upper, fore, hand]: [Segment; 3]) {
    let twist = |pose: &Pose, near: Segment, far: Segment| twist_rad(&(pose[near].inverse() * pose[far]));
    let first_rad = twist(&poses[0], upper, fore);
    if poses.iter().all(|pose| (twist(pose, upper, fore) - first_rad).abs() < 0.02)
        && poses.iter().any(|pose| twist(pose, fore, hand).abs() > 0.45)
    {
        for pose in poses {
            pose[fore] = pose[fore] * about_z(twist(pose, fore, hand));
        }
    }
}

/// The stated or else the usual unit that gives a human leg. Failing that, the body is scaled to a typical adult.
fn metres_per_unit(anatomy: &Anatomy) -> f64 {
    let bones = [(Segment::ThighL, Segment::ShankL), (Segment::ShankL, Segment::FootL)];
    let leg: f64 = bones.iter().map(|&(from, to)| anatomy.at_rest(from, to).norm()).sum();
    let typical_m: f64 = bones.iter().map(|(_, to)| Body::typical().origin_m[to.index()].norm()).sum();
    let stated = anatomy.rig.metres_per_unit.filter(|unit| (0.2..1.5).contains(&(leg * unit)));
    stated.or(METRES_PER_UNIT.into_iter().find(|unit| LEG_M.contains(&(leg * unit)))).unwrap_or(typical_m / leg)
}

fn measure_body(anatomy: &Anatomy, scale: f64) -> Body {
    // Without a standing rest pose, only the movement shows how the trunk's bones lie to each other.
    let poses = if anatomy.stands { std::slice::from_ref(&anatomy.rest) } else { &anatomy.samples };
    let mut body = Body::typical();
    for segment in Segment::ALL.into_iter().rev() {
        let frame = if SWUNG.iter().any(|&(swung, _)| swung == segment) { Segment::Chest } else { segment };
        let mut children = Segment::ALL.into_iter().rev().filter(|child| child.parent() == Some(segment)).peekable();
        let tip = anatomy.rotation(&anatomy.rest, segment).inverse() * anatomy.to_tip(segment) * scale;
        if children.peek().is_none()
            && (anatomy.stands || segment != Segment::Head)
            && (0.03..0.5).contains(&tip.norm())
        {
            body.tip_m[segment.index()] = tip;
        }
        for child in children {
            let reach = |placed: &Vec<Placed>| {
                anatomy.rotation(placed, frame).inverse()
                    * (anatomy.origin(placed, child) - anatomy.origin(placed, segment))
            };
            body.origin_m[child.index()] = poses.iter().map(reach).sum::<Vector>() * scale / poses.len() as f64;
            // The first child comes last, and is the one that continues the segment.
            body.tip_m[segment.index()] = body.origin_m[child.index()];
        }
    }
    body
}

/// Up is the rest pose's up, unless the take stands upright along Y or Z with the floor at zero on that axis.
fn world_from_file(anatomy: &Anatomy) -> Rotation {
    let mean = |of: &dyn Fn(&[Placed]) -> f64| {
        anatomy.samples.iter().map(|placed| of(placed)).sum::<f64>() / anatomy.samples.len() as f64
    };
    let off_floor = |up: &Vector| {
        mean(&|placed| {
            Segment::ALL.map(|s| anatomy.origin(placed, s).dot(up)).into_iter().fold(f64::MAX, f64::min).abs()
        })
    };
    let upright = |up: &Vector| mean(&|placed| (anatomy.rotation(placed, Segment::Chest) * Vector::z()).dot(up));
    let rest_up = anatomy.rotation(&anatomy.rest, Segment::Pelvis) * Vector::z();
    let usual = if rest_up.z > 0.5 { Vector::z() } else { Vector::y() };
    let other = Vector::y() + Vector::z() - usual;
    let is_other = upright(&other) > 0.7 && (rest_up.dot(&usual) < 0.5 || off_floor(&other) < off_floor(&usual));
    if (if is_other { other } else { usual }) == Vector::z() { Rotation::identity() } else { about_x(FRAC_PI_2) }
}
