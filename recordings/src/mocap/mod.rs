//! Motion capture. Each format is read into a [`rig::Rig`] with the file's own bones, and one step maps any rig onto
//! the one skeleton: [`naming`] finds the bones, [`anatomy`] their anatomical axes, and [`retarget`] the poses.

mod acclaim;
mod anatomy;
mod bvh;
mod bvh_writer;
mod naming;
mod retarget;
mod rig;
mod words;

pub(crate) use acclaim::read_amc;
pub(crate) use bvh::read_bvh;
pub(crate) use bvh_writer::t_pose_from_segment;
pub use bvh_writer::write_bvh;
pub(crate) use retarget::{aimed, retarget};
