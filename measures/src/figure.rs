//! One reported number, with what it rests on.

use kinefold_models::{Angle, Source};

use crate::spread::Spread;

/// A side of the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// The wearer's left.
    Left,
    /// The wearer's right.
    Right,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// An angle's name without its side, and that side.
    pub(crate) fn split(angle: Angle) -> (&'static str, Option<Self>) {
        match angle.name().rsplit_once('_') {
            Some((name, "l")) => (name, Some(Self::Left)),
            Some((name, "r")) => (name, Some(Self::Right)),
            _ => (angle.name(), None),
        }
    }

    pub(crate) const fn letter(self) -> &'static str {
        ["l", "r"][self as usize]
    }

    pub(crate) const fn word(self) -> &'static str {
        ["left", "right"][self as usize]
    }
}

/// How far an angle can be believed. Figures never mix grades; they take the highest that there is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grade {
    pub(crate) is_calibrated: bool,
    pub(crate) is_measured: bool,
}

impl Grade {
    /// From the lowest to the highest.
    pub(crate) const ALL: [Self; 4] =
        [Self::new(false, false), Self::new(false, true), Self::new(true, false), Self::new(true, true)];

    pub(crate) const fn new(is_calibrated: bool, is_measured: bool) -> Self {
        Self { is_calibrated, is_measured }
    }

    pub(crate) const fn index(self) -> usize {
        2 * self.is_calibrated as usize + self.is_measured as usize
    }

    /// The grade of something that rests on both.
    pub(crate) const fn and(self, other: Self) -> Self {
        Self::new(self.is_calibrated && other.is_calibrated, self.is_measured && other.is_measured)
    }

    pub(crate) const fn source(self) -> Source {
        if self.is_measured { Source::Measured } else { Source::Inferred }
    }
}

/// What a figure rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// The tracker's labels and counts, or the clock.
    Labels,
    /// The sensors' own readings, with no model and no calibration.
    Sensors,
    /// Joint angles.
    Angles(Grade),
    /// What the wearer said.
    Reported,
}

impl Basis {
    /// The word in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Labels => "recognised",
            Self::Sensors => "measured",
            Self::Angles(grade) => grade.source().name(),
            Self::Reported => "reported",
        }
    }

    pub(crate) fn phrase(self) -> String {
        let is_uncalibrated = matches!(self, Self::Angles(grade) if !grade.is_calibrated);
        format!("{}{}", self.name(), if is_uncalibrated { ", uncalibrated" } else { "" })
    }
}

/// A row of `measures.csv`.
#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    /// What is measured, such as `knee_flexion_range`.
    pub measure: String,
    /// The label that it belongs to; empty for the whole session.
    pub activity: String,
    /// The side that it belongs to.
    pub side: Option<Side>,
    /// In `unit`.
    pub value: f64,
    /// As written in tables.
    pub unit: &'static str,
    /// One standard deviation of the value's error. Counts and times that were simply added up have none.
    pub uncertainty: Option<f64>,
    /// What it rests on.
    pub basis: Basis,
}

impl Figure {
    /// Whether it compares the wearer with what a model was taught.
    pub(crate) fn is_against_taught(&self) -> bool {
        ["depth", "shallow_repetitions", "difference_from_taught"].contains(&self.measure.as_str())
    }

    /// The angle that it is about, on either side.
    pub(crate) fn angle(&self) -> Option<Angle> {
        Angle::ALL
            .into_iter()
            .find(|&angle| self.measure.strip_prefix(Side::split(angle).0).is_some_and(|rest| rest.starts_with('_')))
    }
}

/// The figures of one activity, side and basis, being added to a list.
pub(crate) struct Figures<'a> {
    pub list: &'a mut Vec<Figure>,
    pub activity: &'a str,
    pub side: Option<Side>,
    pub basis: Basis,
}

impl Figures<'_> {
    pub fn add(&mut self, measure: &str, value: f64, unit: &'static str, uncertainty: Option<f64>) -> &mut Self {
        let (measure, activity) = (measure.into(), self.activity.into());
        if value.is_finite() {
            self.list.push(Figure { measure, activity, side: self.side, value, unit, uncertainty, basis: self.basis });
        }
        self
    }

    pub fn count(&mut self, measure: &str, count: usize) -> &mut Self {
        self.add(measure, count as f64, "count", None)
    }

    /// Adds the mean of some values, if there are any.
    pub fn mean(&mut self, measure: &str, values: impl IntoIterator<Item = f64>, unit: &'static str) -> &mut Self {
        let spread = Spread::from_iter(values);
        self.add(measure, spread.mean(), unit, spread.standard_error())
    }
}

/// The items of the highest grade, and that grade.
pub(crate) fn best_graded<T>(items: impl Iterator<Item = (Grade, T)> + Clone) -> Option<(Grade, Vec<T>)> {
    let best = items.clone().map(|(grade, _)| grade).max()?;
    Some((best, items.filter(|(grade, _)| *grade == best).map(|(_, item)| item).collect()))
}
