//! The command line.

mod apply;
mod build;
mod cases;
mod compiled;
mod crd;
mod demo;
mod dev;
mod history;
mod inspect;
mod install;
mod new;
mod observe;
mod output;
mod parse;
mod query;
mod question;
mod run;
mod templates;
mod transfer;
mod update_sdk;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use self::output::say;
use self::run::controller_manager;

/// Guests have threads of their own, and one worker carries the I/O of a large cluster. More would wake each other.
const WORKER_THREADS: usize = 1;
/// Idle threads are woken in turn, so a longer time would let a trickle of calls keep all those of a burst.
const THREAD_KEEP_ALIVE: Duration = Duration::from_millis(500);

/// Kubernetes controllers as sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "trimtab", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run controllers against a cluster.
    Run(Box<run::Args>),
    /// Say whether replacing kube-controller-manager would change anything in a cluster. It writes nothing.
    Check(controller_manager::check::Args),
    /// Run projects that are rebuilt on save, in a new local cluster or against your own.
    Dev(Box<dev::Args>),
    /// Watch the built-in controllers work on a local cluster.
    Demo(demo::Args),
    /// Show what a plugin asks for, with the Plugin document and the RBAC that give it exactly that.
    Inspect(Box<inspect::Args>),
    /// Start a plugin project: a small working controller with its cases.
    New(new::Args),
    /// Replace a project's copy of the SDK with this version's.
    UpdateSdk(update_sdk::Args),
    /// Build a project into DIR/NAME.wasm, and check it.
    Build(build::Args),
    /// Run a plugin's cases, with no cluster.
    Test(cases::Test),
    /// Repeat a recorded reconcile, with no cluster.
    Replay(cases::Replay),
    /// Ask a running host where an object stands, or record its reconcile.
    Explain(query::Explain),
    /// List a running host's latest plans that wrote, or record one.
    History(history::Args),
    /// List a running host's plugins.
    Status(question::Question),
    /// Print the CustomResourceDefinition of Plugin objects, or those that a plugin defines.
    Crd(crd::Args),
    /// Install a published plugin in a cluster, with its CRDs and its RBAC.
    Install(Box<install::Args>),
    /// Run a command for each object of a kind, and again for each change.
    Observe(Box<observe::Args>),
    /// Upload a plugin to an OCI registry.
    Push(transfer::Push),
    /// Download a plugin from an OCI registry.
    Pull(transfer::Pull),
    /// Print a shell's completions for this command.
    Completions { shell: clap_complete::Shell },
    /// The sandbox's compiling child.
    #[command(hide = true)]
    CompileComponent,
}

/// Does what the process's name and arguments say.
pub fn run() -> Result<()> {
    let mut arguments = std::env::args_os();
    let is_renamed = arguments.next().is_some_and(|program| Path::new(&program).ends_with(controller_manager::NAME));
    // A copy under that name still has to be its own compiler.
    if is_renamed && arguments.next().is_none_or(|first| first != "compile-component") {
        return block_on(controller_manager::run());
    }
    Cli::parse().run()
}

impl Cli {
    fn run(self) -> Result<()> {
        match self.command {
            Command::Run(args) => block_on(run::run(*args)),
            Command::Check(args) => block_on(controller_manager::check::run(args)),
            Command::Dev(args) => block_on(dev::run(*args)),
            Command::Demo(args) => block_on(demo::run(args)),
            Command::Inspect(args) => block_on(inspect::run(*args)),
            Command::New(args) => new::run(args),
            Command::Build(args) => block_on(build::run(args)),
            Command::Test(args) => block_on(cases::test(args)),
            Command::Replay(args) => block_on(cases::replay(args)),
            Command::Explain(args) => block_on(query::explain(args)),
            Command::Status(args) => block_on(query::status(args)),
            Command::Crd(args) => block_on(crd::run(args)),
            Command::Install(args) => block_on(install::run(*args)),
            Command::History(args) => block_on(history::run(args)),
            Command::UpdateSdk(args) => update_sdk::run(args),
            Command::Observe(args) => block_on(observe::run(*args)),
            Command::Push(args) => block_on(transfer::push(args)),
            Command::Pull(args) => block_on(transfer::pull(args)),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "trimtab", &mut script);
                say(String::from_utf8_lossy(&script).trim_end());
                Ok(())
            }
            Command::CompileComponent => trimtab_sandbox::compiler_main(),
        }
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    crate::heap::keep_small();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(WORKER_THREADS).thread_keep_alive(THREAD_KEEP_ALIVE);
    let runtime = builder.enable_all().build().context("cannot start the runtime")?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}
