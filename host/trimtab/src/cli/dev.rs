//! `trimtab dev`: a local cluster that the built-in plugins drive.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use trimtab_local::kinds::CRD;
use trimtab_local::{ADMIN, Behaviour, Cluster, ClusterBinaries, Collection, Host, Node, Options, User};
use trimtab_toolchain::BUILTIN_PLUGINS;

use super::say;
use crate::plugin::crd::crd;

const HOST_USER: &str = "trimtab";
/// What `kubectl delete` relies on, and no plugin does.
const UPSTREAM_CONTROLLERS: [&str; 2] = ["garbage-collector-controller", "namespace-controller"];

/// The flags of `trimtab dev`.
#[derive(clap::Args)]
pub struct Args {}

/// Runs the cluster until it is interrupted or one of its programs ends.
pub async fn run(_: Args) -> Result<()> {
    let binaries = ClusterBinaries::ensure()?;
    unless_interrupted(serve(&binaries)).await.map(|_| ())
}

async fn serve(binaries: &ClusterBinaries) -> Result<()> {
    let mut local = LocalCluster::start(binaries, BUILTIN_PLUGINS, HostLog::Terminal).await?;
    let kubeconfig = local.cluster.kubeconfig(ADMIN)?.to_string_lossy();
    say("\nThe cluster is ready. In another terminal:\n");
    say(&format!("  export KUBECONFIG={}", shell_word(&kubeconfig)));
    match &binaries.kubectl {
        Some(_) if trimtab_toolchain::find_on_path("kubectl").is_some() => say("  kubectl get nodes"),
        Some(kubectl) => say(&format!("  {} get nodes", shell_word(&kubectl.to_string_lossy()))),
        None => say("  kubectl get nodes    # once you have installed kubectl"),
    }
    say("\nPods are simulated: no container runs. Ctrl-C ends the cluster and discards its data.\n");
    loop {
        local.check()?;
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// Where the host's log goes.
pub(super) enum HostLog {
    Terminal,
    /// Into the cluster's folder, from where errors quote it.
    File,
}

/// A control plane, its simulated node, and this binary as its host. Dropping it ends them in the reverse order.
pub(super) struct LocalCluster {
    pub host: Host,
    _node: Node,
    pub cluster: Cluster,
}

impl LocalCluster {
    /// Starts everything, saying so as it goes, and waits until the plugins have synced.
    pub async fn start(binaries: &ClusterBinaries, builtins: &[&str], log: HostLog) -> Result<Self> {
        say("Starting etcd and kube-apiserver");
        let options = Options { users: vec![User::admin(HOST_USER)], ..Options::default() };
        let mut cluster = Cluster::start(binaries, &options).await?;
        say(&format!("  serving {} from {}", cluster.url(), cluster.dir().display()));
        Collection::new(cluster.client(), CRD, None).create(crd()).await.context("cannot install the Plugin CRD")?;
        let node = Node::start(cluster.client(), Behaviour::default()).await?;
        if binaries.controller_manager.is_some() {
            say("Starting kube-controller-manager, for garbage collection and namespaces only");
            cluster.start_controller_manager(&UPSTREAM_CONTROLLERS, &[])?;
        } else {
            say("kube-controller-manager is not on PATH: deleting an owner or a namespace will leave its objects");
        }

        say(&format!("Starting Trimtab with the Wasm plugins {} (the first run compiles them)", builtins.join(", ")));
        let program = std::env::current_exe().context("cannot find the trimtab binary's own path")?;
        let controllers = format!("--controllers={}", builtins.join(","));
        let log = matches!(log, HostLog::File).then(|| cluster.dir().join("trimtab.log"));
        let mut host = Host::spawn(&program, cluster.kubeconfig(HOST_USER)?, &[&controllers], log.as_deref())?;
        host.wait_until_ready().await?;
        Ok(Self { host, _node: node, cluster })
    }

    /// Fails if one of the programs has ended.
    pub fn check(&mut self) -> Result<()> {
        self.cluster.check().and_then(|()| self.host.process.check())
    }
}

/// Runs `work`, or drops it and returns `None` on SIGINT, SIGTERM or SIGHUP.
pub(super) async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        result = work => result.map(Some),
        _ = interrupt.recv() => Ok(None),
        _ = terminate.recv() => Ok(None),
        _ = hangup.recv() => Ok(None),
    }
}

fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_path_stays_one_word_in_a_shell() {
        assert_eq!(shell_word("/tmp/a-b.kubeconfig"), "/tmp/a-b.kubeconfig");
        assert_eq!(shell_word("/it's $HOME"), r"'/it'\''s $HOME'");
    }
}
