//! The programs of a Kubernetes control plane.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::paths::{find_in, find_on_path};
use crate::tools::CLUSTER;

/// The programs of a control plane. Only the first two are needed to start one.
#[derive(Clone, Debug)]
pub struct ClusterBinaries {
    /// `etcd`.
    pub etcd: PathBuf,
    /// `kube-apiserver`.
    pub api_server: PathBuf,
    /// `kube-controller-manager`, which envtest's assets lack.
    pub controller_manager: Option<PathBuf>,
    /// `kube-scheduler`.
    pub scheduler: Option<PathBuf>,
    /// `kubectl`.
    pub kubectl: Option<PathBuf>,
}

impl ClusterBinaries {
    /// Takes each program from `KUBEBUILDER_ASSETS`, else `PATH`, else the cache, and installs conda-forge's if
    /// etcd or kube-apiserver is in none of them.
    pub fn ensure() -> Result<Self> {
        Self::ensure_until(|_| true)
    }

    /// Like [`ensure`](Self::ensure), but also installs if an optional program is missing. Tests need them all.
    pub fn ensure_all() -> Result<Self> {
        Self::ensure_until(|found| {
            found.controller_manager.is_some() && found.scheduler.is_some() && found.kubectl.is_some()
        })
    }

    fn ensure_until(enough: impl Fn(&Self) -> bool) -> Result<Self> {
        if let Some(found) = Self::search(CLUSTER.find().as_deref()).filter(&enough) {
            return Ok(found);
        }
        let bin = CLUSTER.ensure()?;
        Self::search(Some(&bin)).filter(&enough).with_context(|| {
            let prefix = bin.parent().unwrap_or(&bin);
            format!("programs are missing from {}; delete that folder to have it installed again", prefix.display())
        })
    }

    fn search(cached: Option<&Path>) -> Option<Self> {
        let assets = env::var_os("KUBEBUILDER_ASSETS").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let find = |program| {
            (assets.as_deref().and_then(|dir| find_in(dir, program)))
                .or_else(|| find_on_path(program))
                .or_else(|| find_in(cached?, program))
        };
        Some(Self {
            etcd: find("etcd")?,
            api_server: find("kube-apiserver")?,
            controller_manager: find("kube-controller-manager"),
            scheduler: find("kube-scheduler"),
            kubectl: find("kubectl"),
        })
    }
}
