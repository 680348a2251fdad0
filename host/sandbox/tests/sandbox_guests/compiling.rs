//! The compiling child is bounded, and never outlives its purpose.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};
use tempfile::tempdir;
use trimtab_sandbox::{CompileLimits, LoadError, Sandbox, SandboxOptions};

use crate::support::*;

/// A compiler that notes its process id in `DIR/pids`, and then runs this shell command.
fn noting(dir: &Path, then: &str) -> SandboxOptions {
    let script = format!(r#"echo $$ >> "$0/pids"; exec {then}"#);
    options(&[dir], &["sh", "-c", &script, dir.to_str().unwrap(), COMPILER])
}

fn started(dir: &Path) -> Vec<Pid> {
    let pids = fs::read_to_string(dir.join("pids")).unwrap_or_default();
    pids.lines().filter_map(|line| Pid::from_raw(line.parse().ok()?)).collect()
}

/// Needs a second or more, and hundreds of megabytes, to compile.
fn heavy_plugin() -> Vec<u8> {
    Guest::reconciling(&"(call $say (i32.load (i32.const 8)))".repeat(60_000)).wasm()
}

#[tokio::test]
async fn a_slow_compile_is_stopped() {
    let dir = tempdir().unwrap();
    let limits = CompileLimits { time: Duration::from_millis(200), ..CompileLimits::default() };
    let sandbox = Sandbox::with_compile_limits(noting(dir.path(), "sleep 20"), limits).unwrap();
    assert_eq!(sandbox.load(&Guest::default().wasm()).await.unwrap_err(), LoadError::TooSlow(limits.time));
    assert!(started(dir.path()).into_iter().all(|pid| test_kill_process(pid).is_err()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_compile_that_needs_too_much_memory_fails_alone() {
    let limits = CompileLimits { memory_bytes: 48 << 20, ..CompileLimits::default() };
    let sandbox = Sandbox::with_compile_limits(options(&[], &[COMPILER]), limits).unwrap();
    let error = sandbox.load(&heavy_plugin()).await.unwrap_err();
    assert!(error.to_string().contains("lack of memory"), "{error}");
    sandbox.load(&Guest::default().wasm()).await.unwrap();
}

#[tokio::test]
async fn a_compile_delays_no_cached_plugin_and_ends_with_its_load() {
    let (dir, cached) = (tempdir().unwrap(), Guest::default().wasm());
    Sandbox::new(options(&[dir.path()], &[COMPILER])).unwrap().load(&cached).await.unwrap();
    let sandbox = Sandbox::new(noting(dir.path(), "sleep 60")).unwrap();
    let loader = sandbox.clone();
    let load = tokio::spawn(async move { loader.load(&Guest::reconciling("nop").wasm()).await });
    eventually("the compiler runs", || started(dir.path()).len() == 1).await;

    sandbox.load(&cached).await.unwrap();
    assert!(!load.is_finished());
    load.abort();
    eventually("the compiler is gone", || test_kill_process(started(dir.path())[0]).is_err()).await;
}

#[tokio::test]
async fn two_loads_of_the_same_bytes_compile_once() {
    let (dir, wasm) = (tempdir().unwrap(), Guest::default().wasm());
    let sandbox = Sandbox::new(noting(dir.path(), r#""$1""#)).unwrap();
    tokio::try_join!(sandbox.load(&wasm), sandbox.load(&wasm)).unwrap();
    assert_eq!(started(dir.path()).len(), 1);
}

/// A host that dies closes the child's stdin, however it dies.
#[test]
fn the_compiler_ends_when_the_host_is_gone() {
    let wasm = heavy_plugin();
    let mut child = Command::new(COMPILER).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let header = [1, 3 << 30, wasm.len() as u64].map(u64::to_le_bytes);
    child.stdin.take().unwrap().write_all(&[header.as_flattened(), &wasm].concat()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}

#[tokio::test]
async fn a_compiler_that_does_not_work_is_named() {
    for program in ["/no/such/compiler", "true", "false"] {
        let error = Sandbox::new(options(&[], &[program])).unwrap().load(&Guest::default().wasm()).await.unwrap_err();
        assert!(matches!(&error, LoadError::Compiler(cause) if cause.contains(program)), "{error}");
    }
}
