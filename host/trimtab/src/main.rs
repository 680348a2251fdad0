//! Kubernetes controllers as sandboxed WebAssembly plugins.
//!
//! This crate is the I/O around `trimtab-core`; `docs/architecture.md` is the map.

mod admin;
mod api;
mod backoff;
mod builtins;
mod case;
mod cli;
mod dispatcher;
mod election;
mod heap;
mod hub;
mod informer;
mod logging;
mod metrics;
mod panics;
mod plugin;
mod project;
mod recorder;
mod registry;
mod runner;
mod yaml;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
