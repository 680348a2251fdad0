//! Runs the workspace's test programs side by side. Cargo would run one after another, and most of their time is
//! spent waiting for a control plane.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use trimtab_toolchain::one_plugin_of_each_component;

use crate::workspace::{Workspace, run};

/// Parts of the names of the tests that only `--all` runs. Each part of the product has quicker ones too.
const ONLY_WITH_ALL: &[&str] = &[
    // Their toolchains are large.
    "go_and_c::",
    // Each builds and compiles a large component anew. The Website example covers these languages.
    "a_new_python_project",
    "a_new_typescript_project",
    "the_manuals_commands_work",
    "webhooks_in_typescript",
    "member_clusters_in_typescript",
    "the_first_releases_project",
    "the_same_source_gives",
    "dev_runs_several_projects",
    "what_is_not_rightly_signed",
    // Large numbers of objects.
    "among_a_thousand_nodes",
    "scaling_from_0_to_600",
    "a_service_over_1200_pods",
    "swaps_under_load",
    "five_hundred_pods",
    "a_huge_spec_is_refused",
    "more_kinds_than_one_connection_can_watch",
    // Sweeps over many causes, or over both managers in turn.
    "the_controllers_work_around_what_is_denied",
    "every_bad_upgrade_names_its_cause",
    "managers_that_take_turns",
    "a_handover_in_either_direction",
    "a_takeover_restarts_no_pod",
    "giving_a_whole_cluster_back",
    "the_lease_goes_back_and_forth",
    "the_check_passes_beside_upstream",
    "both_managers_retire",
    "beside_a_stock_manager",
    "a_broken_plugin_fails_the_comparison",
    // They wait for long periods, or start control planes of their own for one more variation.
    "a_lagging_watch_and_lost_replies",
    "a_stalled_or_lagging_lease_watch",
    "a_frozen_host",
    "a_deleted_account_a_revoked_role",
    "a_stepped_clock",
    "a_create_that_outlives_the_host",
    "a_review_without_an_answer",
    "fields_of_a_later_api_server",
    "a_hangup_during_the_start",
    "a_terminated_demo",
    "a_killed_dev",
    // Further ways to install.
    "roles_in_one_namespace_and_an_account",
    "the_static_pod_runs",
    "the_roles_of_the_controllers_of_every_kind",
    "the_roles_of_the_workload_controllers",
    "the_roles_for_webhooks",
    "the_roles_of_the_clusters_own",
    "the_binary_from_the_tarball",
    "each_kustomize_component",
    "the_compiler_gets_only_what",
];

/// The programs that need control planes, the longest first, so that none of them runs alone at the end.
const LONGEST: [&str; 5] = ["differential", "host", "controllers", "devtools", "release"];
/// How many programs run at once. More would starve the host's compiler, which runs at a low priority.
const AT_ONCE: usize = 3;

/// One test program, or the doctests.
struct Suite {
    name: String,
    command: Command,
}

/// A suite that has ended.
struct Ended {
    name: String,
    time: Duration,
    result: Result<()>,
}

/// Runs `cargo test` with these arguments.
pub fn run_some(workspace: &Workspace, all: bool, arguments: &[String]) -> Result<()> {
    let separator = (!arguments.iter().any(|argument| argument == "--")).then_some("--");
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--workspace", "--no-fail-fast"]).args(arguments).args(separator);
    run(configure(&mut cargo, all))
}

/// Builds and runs every suite. A suite's output is shown when it has ended.
pub fn run_each(workspace: &Workspace, all: bool) -> Result<()> {
    let (mut suites, started) = (build(workspace)?, Instant::now());
    compile_built_ins(workspace)?;
    suites.sort_by_key(|suite| LONGEST.iter().position(|name| *name == suite.name).unwrap_or(usize::MAX));
    let queue = Mutex::new(suites.into_iter());
    let next = || queue.lock().expect("no holder panics").next();
    let run_next = |mut suite: Suite| {
        configure(&mut suite.command, all);
        suite.run()
    };
    let mut ended: Vec<_> = thread::scope(|scope| {
        let work = || iter::from_fn(next).map(run_next).collect::<Vec<_>>();
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("running a suite does not panic")).collect()
    });
    ended.sort_by_key(|suite| suite.time);
    for Ended { name, time, result } in &ended {
        eprintln!("{:7.1} s  {:6}  {name}", time.as_secs_f64(), if result.is_ok() { "ok" } else { "FAILED" });
    }
    let failed: Vec<_> = ended.iter().filter_map(|suite| Some(format!("{:#}", suite.result.as_ref().err()?))).collect();
    ensure!(failed.is_empty(), "{} of {} suites failed:\n{}", failed.len(), ended.len(), failed.join("\n"));
    eprintln!("All {} suites passed in {:.0?}", ended.len(), started.elapsed());
    Ok(())
}

/// Fills the tests' compile cache, or many hosts would compile the same plugins at once.
fn compile_built_ins(workspace: &Workspace) -> Result<()> {
    one_plugin_of_each_component().try_for_each(|plugin| {
        let mut inspect = Command::new(workspace.target.join("debug/trimtab"));
        inspect.args(["inspect", plugin, "--cache-dir"]).arg(workspace.target.join("debug/test-cache"));
        run(inspect.stdout(Stdio::null()))
    })
}

/// Adds what the test programs take.
fn configure(command: &mut Command, all: bool) -> &mut Command {
    if !all {
        command.args(ONLY_WITH_ALL.iter().flat_map(|name| ["--skip", name])).env("TRIMTAB_SAMPLE", "1");
    }
    // Much of the tests' CPU goes to Go programs, which are quicker with fewer collections.
    command.env("GOGC", "250")
}

/// Builds all that a plain `cargo test` runs.
fn build(workspace: &Workspace) -> Result<Vec<Suite>> {
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build the tests; see the compiler's errors");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let messages: Vec<_> = messages.collect::<Result<_, _>>().context("cannot read cargo's messages")?;
    let mut suites: Vec<_> = messages.iter().filter_map(Suite::of_artifact).collect();
    for name in LONGEST {
        ensure!(suites.iter().any(|suite| suite.name == name), "{} names {name}, which is no test program", file!());
    }
    suites.sort_by(|one, other| one.name.cmp(&other.name));
    let mut doctests = workspace.cargo();
    doctests.args(["test", "--workspace", "--no-fail-fast", "--doc", "--"]);
    suites.push(Suite { name: "doctests".into(), command: doctests });
    Ok(suites)
}

impl Suite {
    /// The test program in one of cargo's messages, to be run in its package's folder as cargo would.
    fn of_artifact(message: &Value) -> Option<Self> {
        let mut command = Command::new(message["executable"].as_str().filter(|_| message["profile"]["test"] == true)?);
        command.current_dir(Path::new(message["manifest_path"].as_str()?).parent()?);
        let (target, is_program) = (message["target"]["name"].as_str()?, message["target"]["kind"][0] == "test");
        Some(Self { name: if is_program { target.into() } else { format!("unit tests of {target}") }, command })
    }

    fn run(mut self) -> Ended {
        let started = Instant::now();
        let result = self.run_and_show();
        Ended { name: self.name, time: started.elapsed(), result }
    }

    fn run_and_show(&mut self) -> Result<()> {
        // A file, since a pipe would stay open for as long as any child of a test does.
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        let result = run(self.command.stdout(log.try_clone()?).stderr(log.try_clone()?));
        let mut output = format!("Suite: {}", self.name).into_bytes();
        log.rewind()?;
        log.read_to_end(&mut output)?;
        io::stdout().write_all(&output)?;
        result
    }
}
