//! Finds or installs the programs that Trimtab builds and tests with.
//!
//! A program that the user already has always wins. What is missing comes from conda-forge and goes into the user's
//! cache folder; nothing else on the machine is changed.

mod builtins;
mod cluster;
mod conda;
mod languages;
mod paths;
mod rust;
mod tether;

pub use builtins::{BUILTIN_PLUGINS, build_builtins};
pub use cluster::ClusterBinaries;
pub use conda::Environment;
pub use languages::Language;
pub use paths::{cache_dir, find_on_path};
pub use rust::{Component, WasmRust};
pub use tether::Tether;
