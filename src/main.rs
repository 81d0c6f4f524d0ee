//! The `kinefold` command.

fn main() {}
