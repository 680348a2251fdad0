//! The written scenarios.

use super::Scenario;

/// What a file of scenarios needs.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::differential::*;
    pub use crate::kinds::*;
    pub use crate::workloads::*;
}

mod examples;

/// Every written scenario.
pub fn all() -> Vec<Scenario> {
    let mut all = Vec::new();
    all.extend(examples::scenarios());
    all
}
