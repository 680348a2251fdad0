//! `trimtab dev`: a local cluster that the built-in plugins drive, and a project's too.

mod manifests;
mod project;
mod saves;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use tokio::signal::unix::{SignalKind, signal};
use trimtab_core::api::Grant;
use trimtab_local::kinds::{CRD, SERVICE_ACCOUNT};
use trimtab_local::{ADMIN, Behaviour, Cluster, ClusterBinaries, Collection, Host, Node, Options, User};
use trimtab_manager::crd;
use trimtab_toolchain::BUILTIN_PLUGINS;

use self::project::DevProject;
use super::output::{say, shell_word};
use super::parse::parse_config;

const HOST_USER: &str = "trimtab";
const POLL: Duration = Duration::from_millis(150);

/// The flags of `trimtab dev`.
#[derive(clap::Args)]
pub struct Args {
    /// A project to run there too, with all that it asks for. It is rebuilt and swapped on every save.
    dir: Option<PathBuf>,
    /// That project's configuration, as YAML or JSON text.
    #[arg(long, value_name = "TEXT", value_parser = parse_config, requires = "dir")]
    config: Option<Map<String, Value>>,
    /// Its grant, likewise, if it needs credentials or is to have less than it asks for.
    #[arg(long, value_name = "TEXT", value_parser = super::parse::parse_document::<Grant>, requires = "dir")]
    grant: Option<Grant>,
}

/// Runs the cluster until it is interrupted or one of its programs ends.
pub async fn run(args: Args) -> Result<()> {
    let binaries = ClusterBinaries::ensure()?;
    unless_interrupted(serve(args, &binaries)).await.map(|_| ())
}

async fn serve(args: Args, binaries: &ClusterBinaries) -> Result<()> {
    let mut dev = match &args.dir {
        Some(dir) => Some(DevProject::open(dir, args.config.unwrap_or_default(), args.grant).await?),
        None => None,
    };
    // A project that is named as a built-in plugin takes its place.
    let mut builtins = BUILTIN_PLUGINS.to_vec();
    builtins.retain(|name| dev.as_ref().is_none_or(|dev| dev.project.name != *name));
    let mut local = LocalCluster::start(binaries, &builtins, dev.as_mut(), HostLog::Terminal).await?;
    welcome(&local, binaries, dev.as_ref())?;
    loop {
        local.check()?;
        if let Some(dev) = &mut dev {
            dev.follow(&local.cluster).await?;
        }
        tokio::time::sleep(POLL).await;
    }
}

fn welcome(local: &LocalCluster, binaries: &ClusterBinaries, dev: Option<&DevProject>) -> Result<()> {
    let kubeconfig = local.cluster.kubeconfig(ADMIN)?.to_string_lossy();
    say("\nThe cluster is ready. In another terminal:\n");
    say(&format!("  export KUBECONFIG={}", shell_word(&kubeconfig)));
    match &binaries.kubectl {
        Some(_) if trimtab_toolchain::find_on_path("kubectl").is_some() => say("  kubectl get nodes"),
        Some(kubectl) => say(&format!("  {} get nodes", shell_word(&kubectl.to_string_lossy()))),
        None => say("  kubectl get nodes    # once you have installed kubectl"),
    }
    let host = local.host.address();
    say(&format!("  trimtab status --host {host}"));
    if let Some((kind, key)) = dev.and_then(|dev| dev.sample.as_ref()) {
        let object = shell_word(&format!("{}/{}", kind.kind, key.name));
        let namespace = key.namespace.as_ref().map(|name| format!(" -n {name}")).unwrap_or_default();
        say(&format!("  trimtab explain {object}{namespace} --host {host}"));
    }
    if let Some(dev) = dev {
        say(&format!("\nSave a file to rebuild and swap {}, or a manifest to apply it again.", dev.project.name));
    }
    say("\nPods are simulated: no container runs. Ctrl-C ends the cluster and discards its data.\n");
    Ok(())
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
    pub async fn start(
        binaries: &ClusterBinaries,
        builtins: &[&str],
        dev: Option<&mut DevProject>,
        log: HostLog,
    ) -> Result<Self> {
        say("Starting etcd and kube-apiserver");
        let options = Options { users: vec![User::admin(HOST_USER)], ..Options::default() };
        let cluster = Cluster::start(binaries, &options).await?;
        say(&format!("  serving {} from {}", cluster.url(), cluster.dir().display()));
        Collection::new(cluster.client(), CRD, None).create(crd()).await.context("cannot install the Plugin CRD")?;
        // A project's manifests are applied before any controller runs, and may hold Pods.
        let accounts = Collection::new(cluster.client(), SERVICE_ACCOUNT, Some("default"));
        accounts.create(serde_json::json!({"metadata": {"name": "default"}})).await?;
        let node = Node::start(cluster.client(), Behaviour::default()).await?;

        let mut flags = vec![format!("--controllers={}", builtins.join(","))];
        flags.extend(cluster.controller_flags());
        flags.push("--webhook-listen=127.0.0.1:0".to_owned());
        if let Some(dev) = dev {
            let folder = dev.deploy(&cluster).await?;
            flags.extend([format!("--plugin-dir={}", folder.display()), "--trust-plugin-dir".to_owned()]);
        }
        say(&format!("Starting Trimtab with {} Wasm plugins (the first run compiles them)", builtins.len()));
        let program = std::env::current_exe().context("cannot find the trimtab binary's own path")?;
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        let log = matches!(log, HostLog::File).then(|| cluster.dir().join("trimtab.log"));
        let mut host = Host::spawn(&program, cluster.kubeconfig(HOST_USER)?, &flags, log.as_deref())?;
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
