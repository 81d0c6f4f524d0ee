//! What training and tracking promise, tried on simulated people and scored against their true motion.
#![allow(clippy::unwrap_used)]

mod allocation;
mod extremes;
mod headings;
mod honesty;
mod labels;
mod learning;
mod people;
mod run;
