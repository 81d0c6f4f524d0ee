//! The evaluation as tables for other programs.

use kinefold_models::{Activity, Angle, Joint};
use kinefold_recordings::RowWriter;

use super::Evaluation;

/// The confusion, angle and joint tables.
pub(super) fn tables(evaluation: &Evaluation) -> [RowWriter; 3] {
    let [mut confusion, mut angles, mut joints] = std::array::from_fn(|_| RowWriter::default());
    confusion.header(["held_out", "sensors", "activity", "reported", "frames"]);
    angles.header([
        "held_out",
        "sensors",
        "activity",
        "angle",
        "frames",
        "mean_error_deg",
        "rms_error_deg",
        "covered_pct",
    ]);
    joints.header(["held_out", "sensors", "activity", "joint", "frames", "mean_error_mm", "rms_error_mm"]);
    let (labels, sensors) = (labels(evaluation), if evaluation.simulated { "simulated" } else { "recorded" });
    for (split, scores) in &evaluation.splits {
        for (activity, row) in evaluation.names.iter().zip(&scores.rows) {
            for (label, &frames) in labels.iter().zip(&row.reported) {
                confusion.text(split.name()).text(sensors).text(activity).text(label).exact(frames).end_row();
            }
            for (angle, tally) in Angle::ALL.iter().zip(&row.angles_deg).filter(|(_, tally)| tally.frames > 0.0) {
                angles.text(split.name()).text(sensors).text(activity).text(angle.name()).exact(tally.frames);
                angles
                    .fixed::<2>(tally.mean())
                    .fixed::<2>(tally.root_mean_square())
                    .fixed::<1>(tally.covered_pct())
                    .end_row();
            }
            for (joint, tally) in Joint::ALL.iter().zip(&row.joints_mm).filter(|(_, tally)| tally.frames > 0.0) {
                joints.text(split.name()).text(sensors).text(activity).text(joint.name()).exact(tally.frames);
                joints.fixed::<1>(tally.mean()).fixed::<1>(tally.root_mean_square()).end_row();
            }
        }
    }
    [confusion, angles, joints]
}

/// Every label that can be reported.
pub(super) fn labels(evaluation: &Evaluation) -> Vec<String> {
    let others = [Activity::Unknown, Activity::Rest].map(|activity| activity.label(&[]).to_owned());
    evaluation.names.iter().cloned().chain(others).collect()
}
