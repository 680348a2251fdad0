//! Child processes that cannot outlive this one.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that waits for this process to let go of it, and then runs a script.
///
/// It reads a pipe that only this process can write to, so it also notices SIGKILL. Unlike Linux's parent-death
/// signal, that works on any Unix, is not tied to the thread that spawned it, and reaches grandchildren.
#[derive(Debug)]
pub struct Tether {
    shell: Child,
}

impl Tether {
    /// Spawns `command` in a process group that is killed when the tether is dropped or this process ends.
    ///
    /// The terminal's Ctrl-C does not reach that group, so this process decides in what order its children end.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let tether = Self::run_afterwards("kill -s KILL 0", "".as_ref())?;
        let child = command.process_group(tether.shell.id() as i32).spawn()?;
        Ok((child, tether))
    }

    /// Has `script` run, with `argument` as `$1`, when the tether is dropped or this process ends.
    pub fn run_afterwards(script: &str, argument: &std::ffi::OsStr) -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {script}"), "trimtab-tether"])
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

impl Drop for Tether {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.shell.wait();
    }
}
