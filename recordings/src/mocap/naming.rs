//! Which of a rig's bones stand for each segment. Limbs are found by name, the trunk by where they meet.

use kinefold_models::Segment;

use super::rig::Rig;

/// Each limb from the trunk outward. A name that means different bones in different conventions comes last.
const LIMBS: [[(Segment, &[&str]); 3]; 2] = [
    [
        (Segment::ThighL, &["upleg", "upperleg", "thigh", "femur", "hip", "leg"]),
        (Segment::ShankL, &["lowleg", "lowerleg", "shin", "calf", "shank", "tibia", "knee", "leg"]),
        (Segment::FootL, &["ankle", "foot"]),
    ],
    [
        (Segment::UpperArmL, &["uparm", "upperarm", "humerus", "shldr", "arm", "shoulder"]),
        (Segment::ForearmL, &["forearm", "lowarm", "lowerarm", "radius", "elbow"]),
        (Segment::HandL, &["hand", "wrist"]),
    ],
];

/// Bone indices for each segment.
pub(super) struct Bones {
    origins: [usize; Segment::COUNT],
    carriers: [usize; Segment::COUNT],
}

impl Bones {
    /// The bone that starts where the segment does.
    pub fn origin(&self, segment: Segment) -> usize {
        self.origins[segment.index()]
    }

    /// The bone that the segment is rigid with.
    pub fn carrier(&self, segment: Segment) -> usize {
        self.carriers[segment.index()]
    }

    pub fn find(rig: &Rig) -> Result<Self, String> {
        let spellings: Vec<Vec<String>> = rig.bones.iter().map(|bone| spellings(&bone.name)).collect();
        let named = |name: &str| spellings.iter().position(|own| own.iter().any(|own| own == name));
        let mut origins = [0; Segment::COUNT];
        for (limb, sides) in LIMBS.iter().flat_map(|limb| [(limb, ["left", "l"]), (limb, ["right", "r"])]) {
            let sided = |part: &str| {
                sides.iter().find_map(|side| named(&format!("{side}{part}")).or(named(&format!("{part}{side}"))))
            };
            let mut above = 0;
            for &(left, parts) in limb {
                let segment = if sides[1] == "l" { left } else { left.mirrored() };
                // Where bones are named after joints, the hand's is "wrist", and "hand" is the knuckles.
                let by_joint = (left == Segment::HandL && sided("elbow") == Some(above)).then_some(&"wrist");
                let mut found = by_joint.into_iter().chain(parts).filter_map(|part| sided(part));
                above = found.find(|&bone| rig.hangs_from(bone, above)).ok_or_else(|| {
                    let names: Vec<String> = parts.iter().map(|part| format!("{}_{part}", sides[0])).collect();
                    format!("no bone was found for {segment}; name it one of {}", names.join(", "))
                })?;
                origins[segment.index()] = above;
            }
        }

        let meeting =
            |a: usize, b: usize| rig.chain(a).find(|&above| above == b || rig.hangs_from(b, above)).unwrap_or(0);
        let between_pair = |left: Segment| meeting(origins[left.index()], origins[left.mirrored().index()]);
        let first_below = |top: usize, bone: usize| rig.chain(bone).find(|&b| rig.bones[b].parent == Some(top));
        let pelvis = between_pair(Segment::ThighL);
        // Some rigs hang the arms from the neck.
        let chest = rig.chain(between_pair(Segment::UpperArmL)).find(|&bone| Some(bone) != named("neck")).unwrap_or(0);
        let head = named("head").or(named("neck")).unwrap_or(chest);
        origins[Segment::Pelvis.index()] = pelvis;
        origins[Segment::Lumbar.index()] =
            first_below(meeting(pelvis, chest), chest).filter(|&bone| bone != chest).unwrap_or(pelvis);
        origins[Segment::Chest.index()] = chest;
        origins[Segment::Head.index()] = first_below(chest, head).unwrap_or(head);
        let parent_of = |segment: Segment| rig.bones[origins[segment.index()]].parent.unwrap_or(0);
        let clavicles = [Segment::UpperArmL, Segment::UpperArmR].map(parent_of);
        // Pronation turns the bone just before the hand, which in some rigs is half of the forearm.
        let forearms = [Segment::HandL, Segment::HandR].map(parent_of);
        [origins[Segment::ClavicleL.index()], origins[Segment::ClavicleR.index()]] = clavicles;
        let mut carriers = origins;
        [carriers[Segment::ForearmL.index()], carriers[Segment::ForearmR.index()]] = forearms;
        carriers[Segment::Head.index()] = head;
        Ok(Self { origins, carriers })
    }
}

/// The name in lower case without separators, also with leading words left off: `Bip01 L Thigh` can be `lthigh`.
fn spellings(name: &str) -> Vec<String> {
    let name = name.to_lowercase();
    let words: Vec<&str> = name.rsplit(|c: char| !c.is_alphanumeric()).take(6).collect();
    (1..=words.len()).map(|count| words[..count].iter().rev().copied().collect()).collect()
}
