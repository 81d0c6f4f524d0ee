//! Means of scans. Weights sum to 1.

use super::cohort::Member;
use super::deformation::Field;
use crate::Image;

/// How often the mean is registered to its scans.
const ROUNDS: usize = 2;

/// The mean of the values, voxel by voxel.
pub(super) fn average(weighted: &[(&Member, f32)]) -> Member {
    let view =
        |view: usize| blend(weighted.iter().map(|(member, weight)| (member.views[view].finest().clone(), *weight)));
    Member::new((0..weighted[0].0.views.len()).filter_map(view).collect())
}

/// The Fréchet mean: the image with the least weighted squared distance from the scans. For small deformations that is
/// the one from which their displacements sum to zero, so each is warped by its own less the mean displacement.
pub(super) fn frechet_mean(weighted: &[(&Member, f32)]) -> Member {
    (0..ROUNDS).fold(average(weighted), |mean, _| {
        let views = mean.views.iter().enumerate().filter_map(|(view, fixed)| {
            let fields: Vec<Field> =
                weighted.iter().map(|(member, _)| Field::between(fixed, &member.views[view])).collect();
            let mut drift = Field::zero(&fixed.finest().grid);
            fields.iter().zip(weighted).for_each(|(field, (_, weight))| drift.add(*weight, field));
            blend(fields.into_iter().zip(weighted).map(|(mut field, (member, weight))| {
                field.add(-1.0, &drift);
                (field.warp(member.views[view].finest()), *weight)
            }))
        });
        Member::new(views.collect())
    })
}

fn blend(images: impl Iterator<Item = (Image, f32)>) -> Option<Image> {
    images.map(|(image, weight)| image.map(|value| weight * value)).reduce(|sum, image| sum.zip(&image, |a, b| a + b))
}
