//! A control plane with either of the two controller managers on it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trimtab_local::{ADMIN, Host, Process};

use crate::cluster::TestCluster;
use crate::host::spawn_with_cache;

/// Who runs the controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Manager {
    /// The host under test.
    Trimtab,
    /// The real kube-controller-manager.
    Upstream,
}

/// A control plane, and the one manager that runs on it.
pub struct Harness {
    // Dropped before its cluster.
    host: Option<Host>,
    /// The control plane.
    pub cluster: TestCluster,
    /// What the manager connects with, if not straight to the API server with every right.
    pub kubeconfig: Option<PathBuf>,
}

impl Harness {
    /// With no manager yet.
    pub fn new(cluster: TestCluster) -> Self {
        Self { host: None, cluster, kubeconfig: None }
    }

    /// Replaces the manager, without waiting for the new one. Both take upstream's names of the controllers.
    pub fn start_manager(&mut self, manager: Manager, controllers: &[&str], flags: &[&str]) -> Result<()> {
        self.kill_manager();
        if manager == Manager::Upstream {
            // The later of two flags wins.
            let kubeconfig = self.kubeconfig.as_ref().map(|file| format!("--kubeconfig={}", file.display()));
            return self
                .cluster
                .start_controller_manager(controllers, &[flags, kubeconfig.as_deref().as_slice()].concat());
        }
        let named = (!controllers.is_empty()).then(|| format!("--controllers={}", controllers.join(",")));
        let kubeconfig = self.kubeconfig.as_deref().unwrap_or(self.cluster.kubeconfig(ADMIN)?);
        let flags = [flags, named.as_deref().as_slice()].concat();
        self.host = Some(spawn_with_cache(kubeconfig, &flags, &self.host_log())?);
        Ok(())
    }

    /// Sends the manager SIGKILL, if one runs.
    pub fn kill_manager(&mut self) {
        self.host = None;
        self.cluster.stop_controller_manager();
    }

    /// Trimtab, if it is the manager.
    pub fn host(&mut self) -> Result<&mut Host> {
        self.host.as_mut().context("Trimtab is not running")
    }

    /// Where Trimtab logs.
    pub fn host_log(&self) -> PathBuf {
        self.cluster.dir().join("trimtab.log")
    }

    /// The manager's process.
    pub fn process(&mut self) -> Result<&mut Process> {
        let process = self.host.as_mut().map(|host| &mut host.process).or(self.cluster.controller_manager());
        process.context("no manager is running")
    }
}
