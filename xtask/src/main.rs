//! Trimtab's build and test automation: `cargo xtask --help`.

mod dist;
mod promises;
mod suites;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use trimtab_toolchain::{ClusterBinaries, Language, WasmRust};

use crate::workspace::{Workspace, replace_with, run};

/// Part of the name of every test that needs the toolchain of Go or C.
const ONLY_WITH_ALL: &str = "go_and_c::";

/// Builds, tests and shows Trimtab, installing what that needs into the user's cache.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build Trimtab and watch it run three workloads on a local control plane.
    Demo,
    /// Run the tests, those against a real control plane included.
    Test {
        /// Also run the tests of plugins in Go and C, whose toolchains are large.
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
    Build,
    /// Build target/plugins/NAME.wasm only.
    Plugins,
    /// Take each promise's mechanism out of the last commit in turn, and see that its test fails.
    Promises,
    /// Measure how soon a new plugin acts, and the host's memory over 200 swaps.
    Swaps,
    /// Measure how soon a second replica takes over after SIGTERM and after SIGKILL.
    Failover,
    /// Take an owner to 5,000 Pods and back under the default limits.
    Limits,
    /// Run seeded faults against Trimtab and against kube-controller-manager, and count the broken rules.
    Faults {
        /// How many seeds to run.
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
        seeds: u64,
        /// The first seed; the others count up from it.
        #[arg(long, value_name = "SEED", default_value_t = 0)]
        first_seed: u64,
        /// Whom to run them against.
        #[arg(long, value_delimiter = ',', default_value = "trimtab,upstream", value_parser = ["trimtab", "upstream"])]
        managers: Vec<String>,
    },
    /// Count the Pods that both managers create while their Pod watch lags by six minutes.
    Lag,
    /// Measure the host's memory, tasks, threads and files while its objects keep changing.
    Churn {
        /// For how long.
        #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=10_000))]
        minutes: u64,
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
    // Tools come first, so that a missing one is reported before a long build and not after it.
    let rust = WasmRust::ensure()?;
    match task {
        Task::Demo => {
            ClusterBinaries::ensure()?;
            workspace.build_plugins(&rust)?;
            replace_with(std::process::Command::new(workspace.build_host()?).arg("demo"))
        }
        Task::Test { all, arguments } => {
            ClusterBinaries::ensure_all()?;
            for language in Language::ALL {
                if all || !matches!(language, Language::Go | Language::C) {
                    language.install()?;
                }
            }
            if !all {
                eprintln!("Leaving out the tests named `{ONLY_WITH_ALL}`; `cargo xtask test --all` runs them too");
            }
            let skipped = if all { &[][..] } else { &["--skip", ONLY_WITH_ALL] };
            workspace.build_plugins(&rust)?;
            workspace.build_host()?;
            if arguments.is_empty() {
                return suites::run_all(workspace, skipped);
            }
            let separator = (!arguments.iter().any(|argument| argument == "--")).then_some("--");
            let mut cargo = workspace.cargo();
            run(cargo.args(["test", "--workspace", "--no-fail-fast"]).args(arguments).args(separator).args(skipped))
        }
        Task::Differential { names, seeds, first_seed } => {
            ClusterBinaries::ensure_all()?;
            workspace.build_plugins(&rust)?;
            workspace.build_host()?;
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
        Task::Build => {
            workspace.build_plugins(&rust)?;
            eprintln!("Built {}", workspace.build_release("trimtab")?.display());
            Ok(())
        }
        Task::Bench { arguments } => {
            workspace.build_plugins(&rust)?;
            let mut bench = std::process::Command::new(workspace.build_release("bench")?);
            replace_with(bench.args(arguments).current_dir(&workspace.root))
        }
        Task::Promises => promises::check(workspace),
        Task::Release(task) => task.perform(workspace, &rust),
        Task::Swaps => workspace.run_example("measure_loading", &[]),
        Task::Failover => workspace.run_example("measure_failover", &[]),
        Task::Faults { seeds, first_seed, managers } => {
            let numbers = [first_seed, seeds].map(|number| number.to_string());
            let arguments: Vec<_> = numbers.iter().chain(&managers).map(String::as_str).collect();
            workspace.run_example("measure_faults", &arguments)
        }
        Task::Limits => workspace.run_example("measure_limits", &[]),
        Task::Lag => workspace.run_example("measure_lag", &["trimtab", "upstream"]),
        Task::Churn { minutes } => workspace.run_example("measure_churn", &[&minutes.to_string()]),
        Task::Plugins => workspace.build_plugins(&rust),
    }
}
