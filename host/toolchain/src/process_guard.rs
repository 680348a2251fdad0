//! Child processes that cannot outlive this one.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A shell that waits for this process to let go of it, and then runs a script.
///
/// It reads a pipe that only this process can write to, so it also notices SIGKILL. Unlike Linux's parent-death
/// signal, that is not tied to the thread that spawned it, and reaches grandchildren.
#[derive(Debug)]
pub struct ProcessGuard {
    shell: Child,
}

impl ProcessGuard {
    /// Spawns `command` in a process group that is killed when the guard is dropped or this process ends.
    ///
    /// The terminal's Ctrl-C does not reach that group, so this process decides in what order its children end.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let guard = Self::run_afterwards("kill -s KILL 0", "".as_ref())?;
        let child = command.process_group(guard.shell.id() as i32).spawn()?;
        Ok((child, guard))
    }

    /// Has `script` run, with `argument` as `$1`, when the guard is dropped or this process ends.
    pub fn run_afterwards(script: &str, argument: &std::ffi::OsStr) -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {script}"), "trimtab-guard"])
            .arg(argument)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { shell })
    }
}

impl Drop for ProcessGuard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.shell.wait();
    }
}

/// Runs a tool with this input, and with its output on stderr. It ends if this process does.
pub(crate) fn run_tool(command: &mut Command, input: impl Into<Stdio>) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    let status = ProcessGuard::spawn(command.stdin(input).stdout(io::stderr()))
        .and_then(|(mut child, _guard)| child.wait())
        .with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(status.success(), "{} failed ({status}); see its errors", program.display());
    Ok(())
}
