//! `trimtab dev`: projects that are rebuilt on save, in a local cluster or against the user's own.

mod local;
mod project;
mod saves;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::OptionFuture;
use serde_json::{Map, Value};
use tokio::signal::unix::{SignalKind, signal};
use trimtab_client::{Client, Login};
use trimtab_core::api::Grant;
use trimtab_local::{ADMIN, ClusterBinaries, Host};
use trimtab_toolchain::BUILTIN_PLUGINS;

pub(super) use self::local::{HOST_USER, LocalCluster};
use self::project::DevProject;
use super::output::{say, shell_word};
use super::parse::{self, parse_config};

const POLL: Duration = Duration::from_millis(150);

/// The flags of `trimtab dev`.
#[derive(clap::Args)]
pub struct Args {
    /// Projects to run, with all that they ask for. Each is rebuilt and swapped on every save.
    #[arg(value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// A project's configuration, as YAML or JSON text. With several projects, give one for each, in their order.
    #[arg(long, value_name = "TEXT", value_parser = parse_config, requires = "dirs")]
    config: Vec<Map<String, Value>>,
    /// Its grant, likewise, if it needs credentials or is to have less than it asks for.
    #[arg(long, value_name = "TEXT", value_parser = parse::parse_document::<Grant>, requires = "dirs")]
    grant: Vec<Grant>,
    /// Start no cluster, and run only the projects against this one. Their CRDs and manifests are applied to it.
    #[arg(long, value_name = "FILE", requires = "dirs")]
    kubeconfig: Option<PathBuf>,
    /// There, watch and act only in this namespace; may be repeated.
    #[arg(long, short, value_name = "NAME", value_parser = parse::label, requires = "kubeconfig")]
    namespace: Vec<String>,
    /// Where the host is to serve `trimtab explain`, `status` and its metrics [default: a free port on loopback].
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

/// Runs until it is interrupted or one of its programs ends.
pub async fn run(args: Args) -> Result<()> {
    let binaries = args.kubeconfig.is_none().then(ClusterBinaries::ensure).transpose()?;
    unless_interrupted(serve(args, binaries.as_ref())).await.map(|_| ())
}

async fn serve(args: Args, binaries: Option<&ClusterBinaries>) -> Result<()> {
    let mut projects = open_projects(&args).await?;
    let mut local = OptionFuture::from(binaries.map(LocalCluster::start)).await.transpose()?;
    let (kubeconfig, mut flags) = match (&local, &args.kubeconfig) {
        (Some(local), _) => {
            // A project that is named as a built-in plugin takes its place.
            let mut builtins = BUILTIN_PLUGINS.to_vec();
            builtins.retain(|name| projects.iter().all(|dev| dev.project.name != *name));
            say(&format!("Starting Trimtab with {} Wasm plugins (the first run compiles them)", builtins.len()));
            (local.cluster.kubeconfig(HOST_USER)?, local.host_flags(&builtins))
        }
        (None, own) => {
            let namespaces = args.namespace.iter().map(|name| format!("--namespace={name}"));
            (
                own.as_deref().context("there is no cluster")?,
                namespaces.chain(["--plugin-objects=false".to_owned()]).collect(),
            )
        }
    };
    let login = Login::load(Some(kubeconfig), None).await?;
    let (server, client, folder) = (login.config.cluster_url.clone(), Client::new(login)?, tempfile::tempdir()?);
    for dev in &mut projects {
        dev.deploy(&client, folder.path()).await?;
    }
    flags.extend([format!("--plugin-dir={}", folder.path().display()), "--trust-plugin-dir".to_owned()]);
    flags.extend(args.listen.map(|address| format!("--listen={address}")));
    let mut host = start_host(kubeconfig, &flags, None).await?;

    match local.as_ref().zip(binaries) {
        Some((local, binaries)) => show_cluster(local, binaries)?,
        None => say(&format!("\nThe projects are running against {server}. In another terminal:\n")),
    }
    show_projects(host.address(), &projects);
    say(match local {
        Some(_) => "\nPods are simulated: no container runs. Ctrl-C ends the cluster and discards its data.\n",
        None => "\nCtrl-C stops the projects. What they have written stays in the cluster.\n",
    });
    loop {
        local.iter_mut().try_for_each(|local| local.cluster.check())?;
        host.process.check()?;
        for dev in &mut projects {
            dev.follow(&client).await?;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn open_projects(Args { dirs, config, grant, .. }: &Args) -> Result<Vec<DevProject>> {
    for (flag, count) in [("config", config.len()), ("grant", grant.len())] {
        ensure!([0, dirs.len()].contains(&count), "give --{flag} once for each project, in their order, or not at all");
    }
    let mut projects: Vec<DevProject> = Vec::new();
    for (place, dir) in dirs.iter().enumerate() {
        let dev =
            DevProject::open(dir, config.get(place).cloned().unwrap_or_default(), grant.get(place).cloned()).await?;
        let name = &dev.project.name;
        ensure!(projects.iter().all(|other| other.project.name != *name), "two projects are named {name}; rename one");
        projects.push(dev);
    }
    Ok(projects)
}

/// Runs this binary as a host, and waits until its plugins have synced. Without a file, it logs to the terminal.
pub(super) async fn start_host(kubeconfig: &Path, flags: &[String], log: Option<&Path>) -> Result<Host> {
    let program = std::env::current_exe().context("cannot find the trimtab binary's own path")?;
    let mut host = Host::spawn(&program, kubeconfig, &Vec::from_iter(flags.iter().map(String::as_str)), log)?;
    host.wait_until_ready().await.map(|()| host)
}

fn show_cluster(local: &LocalCluster, binaries: &ClusterBinaries) -> Result<()> {
    let kubeconfig = local.cluster.kubeconfig(ADMIN)?.to_string_lossy();
    say("\nThe cluster is ready. In another terminal:\n");
    say(&format!("  export KUBECONFIG={}", shell_word(&kubeconfig)));
    match &binaries.kubectl {
        Some(_) if trimtab_toolchain::find_on_path("kubectl").is_some() => say("  kubectl get nodes"),
        Some(kubectl) => say(&format!("  {} get nodes", shell_word(&kubectl.to_string_lossy()))),
        None => say("  kubectl get nodes    # once you have installed kubectl"),
    }
    Ok(())
}

fn show_projects(host: SocketAddr, projects: &[DevProject]) {
    say(&format!("  trimtab status --host {host}"));
    for (kind, key) in projects.iter().flat_map(|dev| &dev.sample) {
        let object = shell_word(&format!("{}/{}", kind.kind, key.name));
        let namespace = key.namespace.as_ref().map(|name| format!(" -n {name}")).unwrap_or_default();
        say(&format!("  trimtab explain {object}{namespace} --host {host}"));
    }
    if !projects.is_empty() {
        say("\nSave a file to rebuild and swap its project, or a manifest to apply it again.");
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
