//! Runs Trimtab plugins as WebAssembly components, within limits.
//!
//! [`Sandbox::load`] turns bytes into a [`Component`]: a child process compiles them, and the host
//! maps the cached result. Every call then gets a fresh instance on a thread of its own, and can
//! learn nothing that is not in its [`Inputs`](trimtab_core::inputs::Inputs).
//!
//! Calls run on Tokio's blocking threads, which must keep at least their default stack of 2 MiB.

mod bindings;
mod cache;
mod call;
mod cgroup;
mod code;
mod compiler;
mod component;
mod conformance;
mod deadline;
mod engine;
mod fault;
mod guest;
mod guest_output;
mod load_error;
mod memory;
mod random;
mod sandbox;
mod scheduler;
mod transfer;
mod wasi;
mod wasi_state;

pub use call::Run;
pub use compiler::{CompileLimits, compiler_main};
pub use component::{Component, WebhookRun};
pub use fault::{Fault, FaultKind};
pub use guest_output::{Level, LogLine};
pub use load_error::LoadError;
pub use sandbox::{Sandbox, SandboxOptions, digest};
