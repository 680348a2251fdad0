//! The command line.

mod compiled;
mod demo;
mod dev;
mod run;

use std::future::Future;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

/// Guests have threads of their own, and a few workers carry all the I/O of a large cluster.
const MAX_WORKER_THREADS: usize = 4;

/// Kubernetes controllers as sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "trimtab", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run controllers against a cluster.
    Run(Box<run::Args>),
    /// Start a local cluster with the host in it, and print its kubeconfig.
    Dev(dev::Args),
    /// Watch the built-in controllers work on a local cluster.
    Demo(demo::Args),
    /// The sandbox's compiling child.
    #[command(hide = true)]
    CompileComponent,
}

impl Cli {
    /// Does what the arguments say.
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Run(args) => block_on(run::run(*args)),
            Command::Dev(args) => block_on(dev::run(args)),
            Command::Demo(args) => block_on(demo::run(args)),
            Command::CompileComponent => trimtab_sandbox::compiler_main(),
        }
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(cores.clamp(2, MAX_WORKER_THREADS)).enable_all().build();
    let runtime = runtime.context("cannot start the runtime")?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}
