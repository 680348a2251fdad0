//! Compiling in a child process, which takes the compiler's memory with it when it ends.
//!
//! The child reads three little-endian `u64`s (protocol version, memory limit, length) and the
//! component from stdin, and writes the code to stdout. The host keeps stdin open, so its end tells
//! the child that the host is gone.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::conformance::brief;
use crate::load_error::LoadError;
use crate::{cgroup, engine};

const PROTOCOL: u64 = 1;
/// The child's exit code when the fault is the component's (`EX_DATAERR`).
const REJECTED: i32 = 65;
/// Each thread adds to the child's peak memory.
const THREADS: usize = 4;

/// What compiling may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompileLimits {
    /// Wall time for one component, not counting its wait for the compiler.
    pub time: Duration,
    /// The child's heap and stacks, in bytes. It gets less where the host's cgroup has less to spare.
    pub memory_bytes: u64,
    /// The written cache directory, in bytes. The files that were loaded longest ago go first.
    pub cache_bytes: u64,
}

impl Default for CompileLimits {
    fn default() -> Self {
        Self { time: Duration::from_secs(300), memory_bytes: 3 << 30, cache_bytes: 512 << 20 }
    }
}

/// Compiles `wasm` into a file that has no name. Dropping the future kills the child.
pub(crate) async fn compile(command: &[OsString], wasm: &[u8], limits: &CompileLimits) -> Result<File, LoadError> {
    let failed = |error: io::Error| LoadError::Compiler(format!("cannot run {:?}: {error}", command[0]));
    // The rest is for the compiled code, and for what the host gains meanwhile.
    let spare = cgroup::free_memory().map(|free| free / 8 * 7).filter(|spare| *spare < limits.memory_bytes);
    let memory_bytes = spare.unwrap_or(limits.memory_bytes);
    let code = scratch_file().map_err(failed)?;
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(THREADS));
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .env("RAYON_NUM_THREADS", threads.to_string())
        .stdin(Stdio::piped())
        .stdout(code.try_clone().map_err(failed)?)
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(failed)?;
    let Ok(ending) = tokio::time::timeout(limits.time, converse(&mut child, wasm, memory_bytes)).await else {
        child.kill().await.map_err(failed)?;
        return Err(LoadError::TooSlow(limits.time));
    };
    let (status, complaint) = ending.map_err(failed)?;
    let mib = memory_bytes >> 20;
    let memory = match spare {
        Some(_) => format!(
            "the container's memory limit leaves it {mib} MiB, so raise that limit or make the component smaller"
        ),
        None => format!("it may use {mib} MiB, so make the component smaller or give the host more memory"),
    };
    match status.code() {
        Some(0) if code.metadata().map_err(failed)?.len() > 0 => Ok(code),
        Some(REJECTED) => Err(LoadError::Invalid(complaint)),
        // With very little memory, it cannot even start its threads.
        Some(_) => Err(LoadError::Compiler(format!(
            "{:?} left no code ({status}): {complaint}. If it lacked memory: {memory}",
            command[0]
        ))),
        None => Err(LoadError::Compiler(format!(
            "it was ended ({status}), most likely for lack of memory: {memory}. {complaint}"
        ))),
    }
}

async fn converse(child: &mut Child, wasm: &[u8], memory_bytes: u64) -> io::Result<(ExitStatus, String)> {
    let (mut stdin, mut stderr) = child.stdin.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let header = [PROTOCOL, memory_bytes, wasm.len() as u64].map(u64::to_le_bytes);
    let send = async {
        stdin.write_all(header.as_flattened()).await?;
        stdin.write_all(wasm).await
    };
    let mut complaint = Vec::new();
    let listen = async {
        (&mut stderr).take(1 << 10).read_to_end(&mut complaint).await?;
        tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await
    };
    // If a pipe breaks, the child has ended, and its status tells more.
    let (_, _, status) = tokio::join!(send, listen, child.wait());
    Ok((status?, String::from_utf8_lossy(&complaint).trim().to_owned()))
}

/// Needs no writable directory, since the root file system is often read-only.
fn scratch_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("trimtab-plugin", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// The whole job of the child that [`SandboxOptions::compiler`](crate::SandboxOptions::compiler) names. Nothing
/// else in that process may use stdin or stdout. It exits by itself if it rejects the component.
pub fn compiler_main() -> anyhow::Result<()> {
    let mut header = [[0; 8]; 3];
    io::stdin().read_exact(header.as_flattened_mut()).context("only the host runs this command")?;
    let [protocol, memory_bytes, length] = header.map(u64::from_le_bytes);
    anyhow::ensure!(protocol == PROTOCOL, "the host is of another release than this program; restart it");
    restrain(memory_bytes)?;
    let mut wasm = vec![0; usize::try_from(length)?];
    io::stdin().read_exact(&mut wasm).context("the host sent only part of the component")?;
    std::thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1);
    })?;
    match engine::on_demand()?.precompile_component(&wasm) {
        Ok(code) => {
            let mut stdout = io::stdout().lock();
            stdout.write_all(&code)?;
            Ok(stdout.flush()?)
        }
        Err(error) => {
            eprintln!("{}", brief(&error));
            std::process::exit(REJECTED)
        }
    }
}

/// Makes this process yield to the host, for both CPU and memory.
fn restrain(memory_bytes: u64) -> anyhow::Result<()> {
    let inherited = getrlimit(Resource::Data).current.unwrap_or(u64::MAX);
    let only = |limit: u64| Rlimit { current: Some(limit), maximum: Some(limit) };
    setrlimit(Resource::Data, only(memory_bytes.min(inherited))).context("cannot limit the compiler's memory")?;
    // These are courtesies, which not every system allows.
    let _ = setrlimit(Resource::Core, only(0));
    let _ = rustix::process::nice(10);
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    Ok(())
}
