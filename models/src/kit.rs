//! Which sensor is worn where.

use crate::Placement;

/// A set of sensors, each at its own placement.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kit {
    /// The sensors, in the order in which they were listed.
    pub entries: Vec<KitEntry>,
}

/// One sensor of a kit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KitEntry {
    /// Where it is worn.
    pub placement: Placement,
    /// The name of its driver, such as `dot`. A kit for a vendor's export needs none.
    pub device: Option<String>,
    /// Its port or Bluetooth address, or its id in a vendor's export.
    pub address: String,
}
