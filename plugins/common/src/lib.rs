//! What the built-in plugins share. A crate that exports a plugin cannot be linked into another
//! component, so logic with two users lives here.

pub mod affinity;
pub mod amount;
pub mod conditions;
pub mod failures;
#[cfg(not(target_family = "wasm"))]
pub mod fixtures;
pub mod go_duration;
pub mod job;
pub mod live;
pub mod pod;
pub mod removal;
pub mod replicas;
pub mod revision;
pub mod scaling;
pub mod service;
mod shared;
pub mod strategy;
pub mod taint;
pub mod template;
pub mod trigger_time;
pub mod turns;
