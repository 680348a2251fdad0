//! Finds or installs the programs that Trimtab builds and tests with. [`tools`] lists them.
//!
//! A compiler or a control plane that the user already has is used. What is missing goes into the user's cache folder.
//! Nothing else on the machine is changed, and no system package manager is run.

mod builtins;
mod cluster;
#[cfg(feature = "components")]
mod component;
mod install;
#[cfg(feature = "components")]
mod languages;
mod paths;
mod process_guard;
pub mod runtimes;
mod rust;
pub mod tools;

pub use builtins::{
    BUILTIN_COMPONENTS, BUILTIN_PLUGINS, BUILTINS, BuiltinDeclaration, Flag, FlagType, SpecField, builtin_packages,
    default_plugins, one_plugin_of_each_component,
};
pub use cluster::ClusterBinaries;
#[cfg(feature = "components")]
pub use component::Component;
pub use install::{Source, ToolInstall};
#[cfg(feature = "components")]
pub use languages::{Language, World};
pub use paths::{cache_dir, find_on_path};
pub use process_guard::ProcessGuard;
pub use rust::WasmRust;
