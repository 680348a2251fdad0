//! Child processes with a log.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep, timeout};
use trimtab_toolchain::ProcessGuard;

const POLL: Duration = Duration::from_millis(50);
/// Far above the usual few seconds, for busy machines.
const PATIENCE: Duration = Duration::from_secs(300);

/// A child process. It and its descendants are killed when this is dropped, or when this process ends.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    log: Option<PathBuf>,
    _guard: ProcessGuard,
}

impl Process {
    /// Starts `command` with its output in a new file at `log`, or else on this process's own stdout and stderr.
    pub fn spawn(command: &mut Command, log: Option<&Path>) -> Result<Self> {
        if let Some(log) = log {
            let file = File::create(log).with_context(|| format!("cannot create {}", log.display()))?;
            command.stdout(file.try_clone()?).stderr(file);
        }
        let program = PathBuf::from(command.get_program());
        let (child, guard) = ProcessGuard::spawn(command.stdin(Stdio::null()))
            .with_context(|| format!("cannot run {}", program.display()))?;
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, child, log: log.map(Path::to_owned), _guard: guard })
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// All that it has written to its log file.
    pub fn log(&self) -> String {
        let bytes = self.log.as_ref().and_then(|log| fs::read(log).ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The end of its log, introduced for a message; nothing if the log is empty.
    pub fn log_tail(&self, lines: usize) -> String {
        let log = self.log();
        let all: Vec<&str> = log.lines().collect();
        match &all[all.len().saturating_sub(lines)..] {
            [] => String::new(),
            tail => format!("\nThe log of {} ends:\n  {}", self.name, tail.join("\n  ")),
        }
    }

    /// Sends it a signal.
    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        // Once it has been reaped, its id may be another's.
        self.check()?;
        kill_process(Pid::from_child(&self.child), signal).with_context(|| format!("cannot signal {}", self.name))
    }

    /// Fails, quoting its log, if it has ended.
    pub fn check(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("{} ended unexpectedly ({status}){}", self.name, self.log_tail(15)),
            None => Ok(()),
        }
    }

    /// Waits for it to end.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            ensure!(Instant::now() < deadline, "{} did not end within {PATIENCE:?}{}", self.name, self.log_tail(15));
            sleep(POLL).await;
        }
    }

    /// Waits until `probe` holds, and fails as soon as the process ends.
    pub async fn wait_until_ready<F: Future<Output = bool>>(&mut self, probe: impl Fn() -> F) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let ready = timeout(Duration::from_secs(5), probe()).await == Ok(true);
            self.check()?;
            if ready {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "{} was not ready within {PATIENCE:?}{}", self.name, self.log_tail(15));
            sleep(POLL).await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
