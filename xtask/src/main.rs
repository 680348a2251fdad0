//! Trimtab's build and test automation: `cargo xtask --help`.

mod dist;
mod promises;
mod setup;
mod suites;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use trimtab_toolchain::ClusterBinaries;

use crate::workspace::{Workspace, replace_with, run};

/// Builds, tests and shows Trimtab, installing what that needs into the user's cache.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build Trimtab and watch it run three workloads on a local control plane.
    Demo,
    /// Run the tests, those against a real control plane included.
    Test {
        /// Also run every scenario against upstream, the slowest tests, and those of plugins in Go and C.
        #[arg(long)]
        all: bool,
        /// Arguments for `cargo test`, such as part of a test's name.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare Trimtab with the real kube-controller-manager: the written scenarios, or generated sequences.
    Differential {
        /// Run only the written scenarios, and with --seeds the generators, whose names contain one of these.
        names: Vec<String>,
        /// Run this many sequences of each generator. With no name, no written scenario runs.
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        seeds: Option<u64>,
        /// The seed of the first sequence; the others count up from it.
        #[arg(long, value_name = "SEED", default_value_t = 0, requires = "seeds")]
        first_seed: u64,
    },
    /// Measure Trimtab beside kube-controller-manager; see `cargo xtask bench --help`.
    #[command(disable_help_flag = true)]
    Bench {
        /// The loads to run, and options.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Build target/release/trimtab and target/plugins/NAME.wasm.
    Build {
        /// Build only target/debug/trimtab, as the tests do.
        #[arg(long)]
        dev: bool,
    },
    /// Build target/plugins/NAME.wasm only.
    Plugins,
    /// Install tools: those named, whose folders are then printed as a PATH, or else all that `test --all` needs.
    Setup {
        /// Which tools.
        #[arg(value_parser = clap::builder::PossibleValuesParser::new(setup::names()))]
        tools: Vec<String>,
    },
    /// Check that the host's imports keep their direction and form no cycle, and that the promises' mutations apply.
    Tidy,
    /// Take each promise's mechanism out of the last commit in turn, and see that its test fails.
    Promises,
    /// Measure faults, failover, swaps, limits or churn; see `cargo xtask measure --help`.
    #[command(disable_help_flag = true)]
    Measure {
        /// What to measure, and options.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    #[command(flatten)]
    Release(dist::Task),
}

fn main() -> ExitCode {
    match Workspace::locate().and_then(|workspace| perform(Task::parse(), &workspace)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(task: Task, workspace: &Workspace) -> Result<()> {
    match task {
        Task::Demo => {
            let host = workspace.build_demo_while(|| ClusterBinaries::ensure().map(drop))?;
            replace_with(std::process::Command::new(host).arg("demo"))
        }
        Task::Test { all, arguments } => {
            workspace.build_host_while(|| setup::for_tests(all))?;
            if !all {
                eprintln!("Leaving out the broad sweeps, Go and C; `cargo xtask test --all` runs them too");
            }
            if arguments.is_empty() {
                suites::run_each(workspace, all)
            } else {
                suites::run_some(workspace, all, &arguments)
            }
        }
        Task::Differential { names, seeds, first_seed } => {
            workspace.build_host_while(|| ClusterBinaries::ensure_all().map(drop))?;
            let mut cargo = workspace.cargo();
            cargo.args(["test", "--workspace", "--test", "differential", "--", "--nocapture", "the_managers_agree"]);
            if let Some(count) = seeds {
                cargo.env("TRIMTAB_SEEDS", format!("{first_seed}..{}", first_seed.saturating_add(count)));
            }
            if seeds.is_none() || !names.is_empty() {
                cargo.env("TRIMTAB_SCENARIOS", names.join(","));
            }
            run(&mut cargo)
        }
        Task::Build { dev: true } => workspace.build_host().map(drop),
        Task::Build { dev: false } => {
            workspace.build_plugins()?;
            eprintln!("Built {}", workspace.build_release("trimtab")?.display());
            Ok(())
        }
        Task::Bench { arguments } => {
            workspace.build_plugins()?;
            let mut bench = std::process::Command::new(workspace.build_release("bench")?);
            replace_with(bench.args(arguments).current_dir(&workspace.root))
        }
        Task::Setup { tools } if tools.is_empty() => setup::for_tests(true),
        Task::Setup { tools } => setup::named(&tools),
        Task::Tidy => {
            let imports = run(std::process::Command::new(workspace.build_program("tidy")?).arg(&workspace.root));
            promises::still_apply(workspace).and(imports)
        }
        Task::Promises => promises::check(workspace),
        Task::Release(task) => task.perform(workspace),
        Task::Measure { arguments } => {
            workspace.build_host()?;
            replace_with(std::process::Command::new(workspace.build_program("measure")?).args(arguments))
        }
        Task::Plugins => workspace.build_plugins(),
    }
}
