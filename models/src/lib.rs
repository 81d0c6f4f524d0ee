//! The vocabulary that the other crates share.
