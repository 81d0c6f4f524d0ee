//! Samples and estimates as Protocol Buffers, which MCAP tools decode from the schema in the file.

use kinefold_models::{
    Activity, Angle, AngleEstimate, Estimate, Joint, Origin, Placement, Posture, Reading, Rotation, Sample, Segment,
    Source, Vector,
};
use nalgebra::Quaternion;
use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet};

/// Declares a message and its schema from one list, so that the two cannot differ.
macro_rules! message {
    ($type:ident $name:literal: $($tag:tt $field:ident: $rust:ty = $label:ident $kind:ident ($($wire:tt)*)),+ $(,)?) => {
        #[derive(Message)]
        pub(super) struct $type {
            $(#[prost($($wire)*, tag = $tag)] $field: $rust),+
        }

        impl $type {
            pub const NAME: &str = concat!("kinefold.", $name);

            pub fn schema() -> Vec<u8> {
                schema($name, &[$((stringify!($field), $tag, Label::$label, Type::$kind)),+])
            }

            pub fn time(&self) -> Option<f64> {
                self.time_s
            }
        }
    };
}

// The time comes last in both, so a message whose end was lost to a power cut does not pass for a whole one.
message! { SampleMessage "Sample":
    1 placement: String = Optional String (string),
    2 world_from_sensor_wxyz: Vec<f64> = Repeated Double (double, repeated),
    3 turn_rad_s: Vec<f64> = Repeated Double (double, repeated),
    4 force_m_s2: Vec<f64> = Repeated Double (double, repeated),
    15 time_s: Option<f64> = Optional Double (double, optional),
}

message! { EstimateMessage "Estimate":
    1 activity: String = Optional String (string),
    2 confidence: f32 = Optional Float (float),
    3 calibrated: bool = Optional Bool (bool),
    4 live: Vec<bool> = Repeated Bool (bool, repeated),
    5 angles_deg: Vec<f32> = Repeated Float (float, repeated),
    6 angles_sd_deg: Vec<f32> = Repeated Float (float, repeated),
    7 angle_sources: Vec<u32> = Repeated Uint32 (uint32, repeated),
    8 joints_m: Vec<f32> = Repeated Float (float, repeated),
    9 segments_wxyz: Vec<f32> = Repeated Float (float, repeated),
    10 segment_sources: Vec<u32> = Repeated Uint32 (uint32, repeated),
    11 posture: u32 = Optional Uint32 (uint32),
    12 given_angles: u64 = Optional Uint64 (uint64),
    15 time_s: Option<f64> = Optional Double (double, optional),
}

fn schema(name: &str, fields: &[(&str, i32, Label, Type)]) -> Vec<u8> {
    let field = |&(name, number, label, kind): &(&str, i32, Label, Type)| FieldDescriptorProto {
        name: Some(name.into()),
        number: Some(number),
        label: Some(label.into()),
        r#type: Some(kind.into()),
        ..Default::default()
    };
    let message =
        DescriptorProto { name: Some(name.into()), field: fields.iter().map(field).collect(), ..Default::default() };
    let file = FileDescriptorProto {
        name: Some(format!("kinefold/{name}.proto")),
        package: Some("kinefold".into()),
        message_type: vec![message],
        syntax: Some("proto3".into()),
        ..Default::default()
    };
    FileDescriptorSet { file: vec![file] }.encode_to_vec()
}

/// What the entries of an estimate's lists stand for.
pub(super) fn estimate_legend() -> [(&'static str, String); 6] {
    [
        ("live", Placement::ALL.map(Placement::name).join(",")),
        ("angles", Angle::ALL.map(Angle::name).join(",")),
        ("joints", Joint::ALL.map(Joint::name).join(",")),
        ("segments", Segment::ALL.map(Segment::name).join(",")),
        ("sources", "none,measured,inferred".into()),
        ("posture", "none,standing,sitting,unheld".into()),
    ]
}

const SOURCES: [Option<Source>; 3] = [None, Some(Source::Measured), Some(Source::Inferred)];
const POSTURES: [Option<Posture>; 4] = [None, Some(Posture::Standing), Some(Posture::Sitting), Some(Posture::Unheld)];

fn code<T: PartialEq>(list: &[T], item: T) -> u32 {
    list.iter().position(|own| *own == item).unwrap_or(0) as u32
}

/// A list that is empty or holds `N` finite numbers.
fn group<const N: usize>(values: &[f64]) -> Option<Option<[f64; N]>> {
    match <[f64; N]>::try_from(values) {
        Ok(group) => group.iter().all(|value| value.is_finite()).then_some(Some(group)),
        Err(_) => values.is_empty().then_some(None),
    }
}

impl SampleMessage {
    pub fn new(sample: &Sample) -> Self {
        let list = |vector: Option<Vector>| vector.map_or(Vec::new(), |vector| vector.as_slice().to_vec());
        Self {
            placement: sample.placement.name().into(),
            world_from_sensor_wxyz: sample.reading.world_from_sensor.map_or(Vec::new(), |q| vec![q.w, q.i, q.j, q.k]),
            turn_rad_s: list(sample.reading.turn_rad_s),
            force_m_s2: list(sample.reading.force_m_s2),
            time_s: Some(sample.time_s),
        }
    }

    /// The sample, bit for bit, if the message holds one.
    pub fn sample(&self) -> Option<Sample> {
        let quaternion = group(&self.world_from_sensor_wxyz)?.map(|[w, x, y, z]| Quaternion::new(w, x, y, z));
        let reading = Reading {
            world_from_sensor: quaternion.map(Rotation::new_unchecked),
            turn_rad_s: group(&self.turn_rad_s)?.map(Vector::from),
            force_m_s2: group(&self.force_m_s2)?.map(Vector::from),
        };
        let is_unit = quaternion.is_none_or(|quaternion| (quaternion.norm() - 1.0).abs() < 0.01);
        Some(Sample { time_s: self.time_s?, placement: self.placement.parse().ok()?, reading }).filter(|_| is_unit)
    }
}

impl EstimateMessage {
    /// Values are rounded as in the pose table, so that both show the same figures.
    pub fn new(estimate: &Estimate, activities: &[String]) -> Self {
        let rounded = |value: Option<f64>, per_unit: f64| {
            value.map_or(f32::NAN, |value| ((value * per_unit).round() / per_unit) as f32)
        };
        let angles = |pick: fn(&AngleEstimate) -> f64| {
            estimate.angles.iter().map(|angle| rounded(angle.as_ref().map(pick), 1e2)).collect()
        };
        Self {
            activity: estimate.activity.label(activities).into(),
            confidence: rounded(Some(estimate.confidence), 1e3),
            calibrated: estimate.calibrated,
            live: Placement::ALL.map(|placement| estimate.live.contains(placement)).into(),
            angles_deg: angles(|angle| angle.degrees),
            angles_sd_deg: angles(|angle| angle.sd_degrees),
            angle_sources: estimate.angles.map(|angle| code(&SOURCES, angle.map(|angle| angle.source))).into(),
            joints_m: estimate
                .joints_m
                .iter()
                .flat_map(|joint| [0, 1, 2].map(|axis| rounded(joint.map(|joint| joint[axis]), 1e4)))
                .collect(),
            segments_wxyz: estimate
                .pose
                .world_from_segment
                .iter()
                .flat_map(|q| [q.w, q.i, q.j, q.k].map(|part| part as f32))
                .collect(),
            segment_sources: estimate.segments.map(|source| code(&SOURCES, source)).into(),
            posture: code(&POSTURES, estimate.origin.posture),
            given_angles: estimate.origin.given,
            time_s: Some(estimate.time_s),
        }
    }

    /// The estimate, if the message holds one. Lists may be longer than this release knows.
    pub fn estimate(&self, activities: &[String]) -> Option<Estimate> {
        let source = |codes: &[u32], at: usize| SOURCES.get(*codes.get(at)? as usize).copied().flatten();
        let number =
            |values: &[f32], at: usize| values.get(at).map(|&value| f64::from(value)).filter(|value| value.is_finite());
        let taught = activities.iter().position(|name| *name == self.activity).map(Activity::Taught);
        let angle = |at: usize| {
            let (degrees, sd_degrees) = (number(&self.angles_deg, at)?, number(&self.angles_sd_deg, at)?);
            Some(AngleEstimate { degrees, sd_degrees, source: source(&self.angle_sources, at)? })
        };
        let joint = |at: usize| {
            let [x, y, z] = [0, 1, 2].map(|axis| number(&self.joints_m, 3 * at + axis));
            Some(Vector::new(x?, y?, z?))
        };
        let mut estimate = Estimate {
            time_s: self.time_s?,
            activity: taught
                .or([Activity::Unknown, Activity::Rest].into_iter().find(|own| own.label(&[]) == self.activity))?,
            confidence: self.confidence.into(),
            calibrated: self.calibrated,
            origin: Origin { posture: *POSTURES.get(self.posture as usize)?, given: self.given_angles },
            live: Placement::ALL
                .into_iter()
                .zip(&self.live)
                .filter(|(_, live)| **live)
                .map(|(placement, _)| placement)
                .collect(),
            segments: std::array::from_fn(|at| source(&self.segment_sources, at)),
            angles: std::array::from_fn(angle),
            joints_m: std::array::from_fn(joint),
            ..Estimate::default()
        };
        for (rotation, &parts) in estimate.pose.world_from_segment.iter_mut().zip(self.segments_wxyz.as_chunks::<4>().0)
        {
            let [w, x, y, z] = parts.map(f64::from);
            *rotation = Rotation::try_new(Quaternion::new(w, x, y, z), 0.5).filter(|unit| unit.w.is_finite())?;
        }
        Some(estimate)
    }
}

/// MCAP's time for one on the samples' clock.
pub(super) fn log_time_ns(time_s: f64) -> u64 {
    (time_s * 1e9).round() as u64
}
