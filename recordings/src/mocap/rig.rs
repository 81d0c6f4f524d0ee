//! A motion file's own skeleton and movement.

use kinefold_models::{Rotation, Vector};

/// More than any body with fingers and a face has.
pub(super) const MAX_BONES: usize = 1000;

/// Bones and their channels' values, in the file's axes and unit. In the rest pose no bone is turned, so all share
/// the same axes.
pub(crate) struct Rig {
    /// Parents come before their children.
    pub(super) bones: Vec<Bone>,
    /// Frame after frame, `width` values each; there is at least one frame.
    pub(super) values: Vec<f64>,
    pub(super) width: usize,
    pub(super) radians_per_unit: f64,
    /// If the file states it.
    pub(super) metres_per_unit: Option<f64>,
    pub rate_hz: f64,
}

#[derive(Default)]
pub(super) struct Bone {
    /// Empty for the far end of a last bone.
    pub name: String,
    pub parent: Option<usize>,
    /// From the parent's origin to this bone's, at rest.
    pub offset: Vector,
    /// Each gives one coordinate of the offset.
    pub moves: Vec<Channel>,
    /// Multiplied from left to right.
    pub turns: Vec<Channel>,
    /// The one axis that it can turn about, if the file says so.
    pub hinge: Option<Vector>,
}

#[derive(Clone, Copy)]
pub(super) struct Channel {
    /// A unit vector.
    pub axis: Vector,
    pub column: usize,
}

/// Where a bone is at one instant.
#[derive(Clone, Copy, Default)]
pub(super) struct Placed {
    pub origin: Vector,
    pub rotation: Rotation,
}

impl Rig {
    pub(super) fn frames(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// Forward kinematics of one frame, or of the rest pose.
    pub(super) fn place(&self, frame: Option<&[f64]>) -> Vec<Placed> {
        let mut placed: Vec<Placed> = Vec::with_capacity(self.bones.len());
        for bone in &self.bones {
            let parent = bone.parent.map_or_else(Placed::default, |parent| placed[parent]);
            let (mut offset, mut rotation) = (bone.offset, parent.rotation);
            if let Some(frame) = frame {
                for Channel { axis, column } in &bone.moves {
                    offset += axis * (frame[*column] - axis.dot(&offset));
                }
                for &Channel { axis, column } in &bone.turns {
                    let axis = nalgebra::Unit::new_unchecked(axis);
                    rotation *= Rotation::from_axis_angle(&axis, frame[column] * self.radians_per_unit);
                }
            }
            placed.push(Placed { origin: parent.origin + parent.rotation * offset, rotation });
        }
        placed
    }

    /// The bone itself, then its parent and so on to the root.
    pub(super) fn chain(&self, bone: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(bone), |&bone| self.bones[bone].parent)
    }

    pub(super) fn hangs_from(&self, bone: usize, ancestor: usize) -> bool {
        self.chain(bone).skip(1).any(|above| above == ancestor)
    }
}

/// The coordinate axis with this letter.
pub(super) fn axis_named(letter: u8) -> Option<Vector> {
    b"xyz".iter().position(|&own| own == letter.to_ascii_lowercase()).map(|index| Vector::ith(index, 1.0))
}
