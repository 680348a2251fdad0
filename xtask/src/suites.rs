//! Runs the workspace's test programs side by side. Cargo would run one after another, and most of their time is
//! spent waiting for a control plane.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{Workspace, run};

/// Parts of the names of the tests that only `--all` runs. Each part of the product has quicker ones too.
const ONLY_WITH_ALL: &[&str] = &[
    // Their toolchains are large.
    "go_and_c::",
];

/// The programs that run beside each other, and how many tests each runs at once on two cores. Meanwhile the
/// remaining suites run one after another.
const SIDE_BY_SIDE: [(&str, usize); 4] = [("controllers", 3), ("host", 3), ("devtools", 2), ("release", 2)];
/// The first of the remaining suites, so that it does not run alone at the end.
const LONGEST: &str = "differential";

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
    let (suites, started) = (build(workspace)?, Instant::now());
    let cores = thread::available_parallelism().map_or(2, usize::from);
    let (mut queues, mut remaining) = (Vec::new(), Vec::new());
    for mut suite in suites {
        configure(&mut suite.command, all);
        match SIDE_BY_SIDE.iter().find(|(name, _)| *name == suite.name) {
            Some((_, tests)) => {
                // Each test holds a control plane, so memory limits what further cores can add.
                suite.command.arg(format!("--test-threads={}", (tests * cores.min(4)).div_ceil(2)));
                queues.push(vec![suite]);
            }
            None => remaining.push(suite),
        }
    }
    remaining.sort_by_key(|suite| suite.name != LONGEST);
    queues.push(remaining);

    let mut ended: Vec<_> = thread::scope(|scope| {
        let work = |queue: Vec<Suite>| scope.spawn(|| queue.into_iter().map(Suite::run).collect::<Vec<_>>());
        let workers: Vec<_> = queues.into_iter().map(work).collect();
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
    for name in SIDE_BY_SIDE.map(|(name, _)| name).into_iter().chain([LONGEST]) {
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
