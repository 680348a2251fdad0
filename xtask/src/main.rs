//! Trimtab's build and test automation.
fn main() {}
