//! Where sensors are worn.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Segment;
use crate::names::named;

named! {
    /// A place where a sensor can be worn.
    Placement, "placement":
    Head "head", Chest "chest", Pelvis "pelvis",
    UpperArmL "upper_arm_l", UpperArmR "upper_arm_r", ForearmL "forearm_l", ForearmR "forearm_r",
    HandL "hand_l", HandR "hand_r", ThighL "thigh_l", ThighR "thigh_r", ShankL "shank_l", ShankR "shank_r",
    FootL "foot_l", FootR "foot_r",
}

impl Placement {
    /// The segment that carries the sensor.
    #[inline]
    pub const fn segment(self) -> Segment {
        match self {
            Self::Head => Segment::Head,
            Self::Chest => Segment::Chest,
            Self::Pelvis => Segment::Pelvis,
            // The limbs are listed in the same order in both.
            _ => Segment::ALL[self.index() - Self::UpperArmL.index() + Segment::UpperArmL.index()],
        }
    }

    /// Where it is in plain words, such as "left shin".
    pub fn in_words(self) -> String {
        let (part, side) = match self.name().rsplit_once('_') {
            Some((part, "l")) => (part, "left "),
            Some((part, "r")) => (part, "right "),
            _ => (self.name(), ""),
        };
        side.to_owned() + &part.replace("shank", "shin").replace("pelvis", "lower back").replace('_', " ")
    }

    /// The next placement toward the pelvis: between the two lies a joint that they measure.
    #[inline]
    pub const fn proximal(self) -> Option<Self> {
        Some(match self {
            Self::Pelvis => return None,
            Self::Chest | Self::ThighL | Self::ThighR => Self::Pelvis,
            Self::Head | Self::UpperArmL | Self::UpperArmR => Self::Chest,
            _ => Self::ALL[self.index() - 2],
        })
    }
}

/// A set of placements.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placements(u16);

impl Placements {
    /// The six of the published method: upper arms, forearms and shanks.
    pub fn paper() -> Self {
        use Placement::*;
        [UpperArmL, UpperArmR, ForearmL, ForearmR, ShankL, ShankR].into_iter().collect()
    }

    /// Adds one.
    pub fn insert(&mut self, placement: Placement) {
        self.0 |= 1 << placement.index();
    }

    /// Whether it is in the set.
    #[inline]
    pub const fn contains(self, placement: Placement) -> bool {
        self.0 >> placement.index() & 1 == 1
    }

    /// How many are in the set.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the set is empty.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, in index order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Placement> + Clone {
        Placement::ALL.into_iter().filter(move |&placement| self.contains(placement))
    }
}

impl FromIterator<Placement> for Placements {
    fn from_iter<I: IntoIterator<Item = Placement>>(placements: I) -> Self {
        Self(placements.into_iter().fold(0, |bits, placement| bits | 1 << placement.index()))
    }
}

impl fmt::Display for Placements {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.iter().map(Placement::name).collect::<Vec<_>>().join(", "))
    }
}
