//! Kubernetes controllers as sandboxed WebAssembly plugins.
//!
//! This crate is the command line and the HTTP server; `docs/architecture.md` is the map.

mod allocator;
mod builtins;
mod case;
mod cli;
mod duration;
#[cfg(test)]
mod file_tests;
mod heap;
mod logging;
mod panics;
mod project;
mod server;

use std::process::ExitCode;

fn main() -> ExitCode {
    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
