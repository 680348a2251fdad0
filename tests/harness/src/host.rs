//! The host under test.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use trimtab_local::Host;

use crate::cluster::{HOST_USER, TestCluster};
use crate::paths::{compile_cache, host_binary};
use crate::usage;
use crate::waiting::eventually;

/// A [`Host`] whose log is shown if the test fails. Dropping it kills it.
#[must_use = "the host is killed when it is dropped"]
pub struct TestHost {
    host: Host,
    _log_dir: TempDir,
}

impl TestCluster {
    /// Starts a host with these flags as [`HOST_USER`], and waits until its plugins have synced.
    pub async fn host(&self, flags: &[&str]) -> TestHost {
        let mut host = self.spawn_host(HOST_USER, flags);
        host.ready().await;
        host
    }

    /// Starts a host as one of the cluster's users, without waiting for it.
    pub fn spawn_host(&self, user: &str, flags: &[&str]) -> TestHost {
        TestHost::spawn(self.kubeconfig(user).expect("the user exists"), flags)
    }
}

impl TestHost {
    /// Starts a host without waiting for it. Unless the flags name another, it uses the shared compile cache.
    pub fn spawn(kubeconfig: &Path, flags: &[&str]) -> Self {
        let log_dir = tempfile::tempdir().expect("a temporary folder can be made");
        let host = spawn_with_cache(kubeconfig, flags, &log_dir.path().join("host.log"));
        Self { host: host.expect("the host starts"), _log_dir: log_dir }
    }

    /// Waits until its plugins have synced.
    pub async fn ready(&mut self) {
        self.host.wait_until_ready().await.expect("the host becomes ready");
    }

    /// The lines of its log that contain all of these words.
    pub fn lines_with(&self, words: &[&str]) -> Vec<String> {
        let log = self.process.log();
        log.lines().filter(|line| words.iter().all(|word| line.contains(word))).map(str::to_owned).collect()
    }

    /// Waits for a line of its log that contains all of these words, and returns the first.
    pub async fn wait_for_line(&mut self, words: &[&str]) -> String {
        eventually(&format!("the host logs {words:?}"), async || {
            let running = self.process.check();
            let mut lines = self.lines_with(words);
            ensure!(!lines.is_empty(), running.map(|()| "it has not").expect("the host keeps running"));
            Ok(lines.remove(0))
        })
        .await
    }
}

impl Deref for TestHost {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl DerefMut for TestHost {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.host
    }
}

impl Drop for TestHost {
    fn drop(&mut self) {
        // The test runner shows this only for a test that fails.
        eprintln!("{}", self.process.log_tail(200));
    }
}

/// One of the sizes that Linux reports of a host, such as `VmRSS`, in bytes.
pub fn memory_bytes(host: &Host, name: &str) -> usize {
    usage::memory_bytes(host.process.pid(), name).expect("the host is running")
}

/// Starts the binary under test. Unless the flags name another, it uses the shared compile cache.
pub(crate) fn spawn_with_cache(kubeconfig: &Path, flags: &[&str], log: &Path) -> Result<Host> {
    let cache = format!("--cache-dir={}", compile_cache().display());
    let cache = Some(&*cache).filter(|_| !flags.iter().any(|flag| flag.starts_with("--cache-dir")));
    Host::spawn(&host_binary(), kubeconfig, &[flags, cache.as_slice()].concat(), Some(log))
}
