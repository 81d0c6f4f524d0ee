//! Which takes are held out together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::Take;

const TAKE_FOLDS: usize = 4;
const PERSON_FOLDS: usize = 10;

/// What a tracked take must not share with those that train.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// Its files.
    Take,
    /// Its files and its person.
    Person,
}

pub(super) struct Fold<'a> {
    pub training: Vec<&'a Take>,
    /// The stretches of each recording, which is replayed in one go.
    pub tracked: Vec<Vec<&'a Take>>,
}

impl Split {
    /// The word in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Take => "take",
            Self::Person => "person",
        }
    }

    /// Every take is tracked once, unless nothing is then left to train on.
    pub(super) fn folds(self, takes: &[Take]) -> Vec<Fold<'_>> {
        // Dealing in this order spreads one person's repeats of an activity over the folds.
        let mut order: Vec<&Take> = takes.iter().collect();
        order.sort_by_key(|take| (&take.person, &take.activity));
        let unit = |take: &Take| match self {
            Self::Take => (take.source, String::new()),
            Self::Person => (0, take.person.clone()),
        };
        let most = if self == Self::Take { TAKE_FOLDS } else { PERSON_FOLDS };
        let mut fold_of = BTreeMap::new();
        for take in order {
            let next = fold_of.len() % most;
            fold_of.entry(unit(take)).or_insert(next);
        }
        let fold = |number: usize| {
            let (held_out, mut training): (Vec<&Take>, Vec<&Take>) =
                takes.iter().partition(|take| fold_of[&unit(take)] == number);
            let sources: BTreeSet<usize> = held_out.iter().map(|take| take.source).collect();
            training.retain(|take| !sources.contains(&take.source));
            let mut tracked: Vec<Vec<&Take>> = Vec::new();
            for take in held_out {
                match tracked.iter_mut().find(|stretches| Arc::ptr_eq(&stretches[0].recording, &take.recording)) {
                    Some(stretches) => stretches.push(take),
                    None => tracked.push(vec![take]),
                }
            }
            (!training.is_empty() && !tracked.is_empty()).then_some(Fold { training, tracked })
        };
        (0..most).filter_map(fold).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Recording;

    #[test]
    fn every_take_is_tracked_once_and_never_trains_its_own_fold() {
        let take = |at: usize| Take {
            activity: format!("activity {}", at % 3),
            person: format!("person {}", at / 5),
            origin: String::new(),
            source: at / 2,
            recording: Arc::new(Recording { truth: None, samples: Vec::new(), simulated: false, seats: None }),
            start_s: 0.0,
            end_s: 1.0,
        };
        let takes: Vec<Take> = (0..15).map(take).collect();
        for split in [Split::Take, Split::Person] {
            let folds = split.folds(&takes);
            assert_eq!(folds.iter().flat_map(|fold| fold.tracked.concat()).count(), takes.len());
            for fold in folds {
                for tracked in fold.tracked.concat() {
                    assert!(fold.training.iter().all(|take| take.source != tracked.source));
                    assert!(split == Split::Take || fold.training.iter().all(|take| take.person != tracked.person));
                }
            }
        }
        assert!(Split::Take.folds(&takes[..2]).is_empty() && Split::Person.folds(&takes[..5]).is_empty());
    }
}
