//! `trimtab run`: joins the parts of the host, and runs them until a signal comes.

mod files;
mod upstream;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::ArgAction;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tracing::info;

use crate::builtins;
use crate::heap;
use crate::logging;
use crate::panics;
use crate::server;
use trimtab_client::{Client, Elections, Login, Rate};
use trimtab_manager::{Definition, Folder, Manager, ManagerOptions, Origin, Publisher, follow_objects, supervise_all};
use trimtab_runtime::Runtime;

use super::compiled::CacheArgs;
use crate::builtins::Builtin;

/// The arguments of `trimtab run`.
#[derive(clap::Args)]
pub struct Args {
    /// The kubeconfig file [default: $KUBECONFIG, else the Pod's service account, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The API server's address, in place of the one that the kubeconfig or the Pod gives.
    #[arg(long, value_name = "URL")]
    master: Option<String>,
    /// The built-in controllers to run, such as replicaset,job,endpoints. Upstream's names and -NAME work too. `all` is
    /// every one, and * is daemonset, deployment, disruption, endpoints, endpointslice, job, podgc, replicaset and
    /// replicationcontroller.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    controllers: Vec<String>,
    /// Watch and act only in this namespace, so that Roles are enough; may be repeated.
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = super::parse::label)]
    namespace: Vec<String>,
    /// A folder of plugins, each a NAME.wasm with its document in NAME.yaml. Changes take effect as they come.
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Give each plugin in that folder what it asks for, unless its document has a grant.
    #[arg(long, requires = "plugin_dir")]
    trust_plugin_dir: bool,
    /// Whether to run the cluster's Plugin objects, once their CRD is installed [default: true, unless --namespace is given].
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    plugin_objects: Option<bool>,
    /// Requests a second for each plugin; 0 or less for no limit.
    #[arg(long, value_name = "N", default_value_t = 200.0, allow_negative_numbers = true)]
    kube_api_qps: f64,
    /// How many requests each plugin may make at once before that limit sets in.
    #[arg(long, value_name = "N", default_value_t = 300)]
    kube_api_burst: u32,
    /// Where to serve probes, metrics and, to callers on loopback, `trimtab explain` and `status` [default: 127.0.0.1:10273].
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Let whoever can reach loopback record reconciles with Secrets' values in them.
    #[arg(long)]
    allow_recording_secrets: bool,
    /// How much to log. From 4 on, every reconcile and request.
    #[arg(long = "v", short, value_name = "N", default_value_t = 0)]
    verbosity: u8,
    /// The form of log lines.
    #[arg(long, value_enum, default_value_t = logging::Format::Text)]
    logging_format: logging::Format,
    #[command(flatten)]
    cache: CacheArgs,
    #[command(flatten)]
    files: files::Files,
    #[command(flatten)]
    election: upstream::Election,
    #[command(flatten)]
    tuning: upstream::Tuning,
}

/// Runs the host.
pub async fn run(args: Args) -> Result<()> {
    logging::init(args.verbosity, args.logging_format);
    panics::make_fatal();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let builtins = args.builtins()?;
    let folder = args.plugin_dir.as_ref().map(|path| Folder::open(path, args.trust_plugin_dir)).transpose()?;
    if builtins.is_empty() && folder.is_none() {
        if !args.runs_objects() {
            bail!("there is nothing to run; pass --controllers=replicaset,job,endpoints or --plugin-dir");
        }
        info!("without --controllers or --plugin-dir, only Plugin objects are run");
    }

    let settings = args.election.settings()?;
    let login = Login::load(args.kubeconfig.as_deref(), args.master.as_deref()).await?;
    let options = ManagerOptions {
        rate: Rate { per_second: args.kube_api_qps, burst: args.kube_api_burst },
        namespaces: args.namespace.clone(),
        state_dir: args.cache.state_dir(),
        builtins: |name| Ok(builtins::find(name)?.wasm),
        builtin_config: builtins::implied_config,
        config_files: args.files.config_files(&args.tuning, &login)?,
        signing_keys: Arc::new(args.files.signing_keys(&args.tuning)?),
    };
    let client = Arc::new(Client::new(login)?);
    let elections = Elections::start(settings, &client)?;
    let manager = Arc::new(Manager::new(Runtime::new(client.clone())?, elections, args.cache.sandbox()?, options));
    // Until this has published, the host is not ready.
    let flags = manager.publisher();
    let mut tasks = JoinSet::new();
    if let Some(listener) = server::bind(args.listen).await? {
        tasks.spawn(server::serve(listener, manager.clone(), args.allow_recording_secrets));
    }
    let running = manager.clone();
    tasks.spawn(async move { running.runtime.run().await });
    tasks.spawn(supervise_all(manager.clone()));
    tasks.spawn(heap::trim_regularly());

    let serve = async {
        client.wait_until_up().await?;
        tasks.spawn(async move { client.check_credentials().await });
        args.start_origins(&manager, &builtins, folder, flags, &mut tasks);
        let ended = tasks.join_next().await;
        bail!("a part of the host has stopped ({ended:?}); please report this")
    };
    tokio::select! {
        result = serve => return result,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    manager.elections.stop().await;
    Ok(())
}

impl Args {
    /// The built-in plugins to run. `all` passes over those that lack a flag.
    fn builtins(&self) -> Result<Vec<Builtin>> {
        let mut runnable = Vec::new();
        for builtin in builtins::named(&self.controllers)? {
            let is_it = |name: &String| builtins::find(name.trim()).is_ok_and(|named| named.name == builtin.name);
            match self.tuning.missing_flag(builtin.name) {
                None => runnable.push(builtin),
                Some(flag) if self.controllers.iter().any(is_it) => bail!("{} needs --{flag}", builtin.name),
                Some(flag) => info!("{} is not run, since it needs --{flag}", builtin.name),
            }
        }
        Ok(runnable)
    }

    fn runs_objects(&self) -> bool {
        self.plugin_objects.unwrap_or(self.namespace.is_empty())
    }

    fn start_origins(
        &self,
        manager: &Manager,
        builtins: &[Builtin],
        folder: Option<Folder>,
        mut flags: Publisher,
        tasks: &mut JoinSet<()>,
    ) {
        if let Some(folder) = folder {
            tasks.spawn(folder.follow(manager.publisher()));
        }
        if self.runs_objects() {
            let (client, publisher) = (manager.runtime.client.clone(), manager.publisher());
            tasks.spawn(async move { follow_objects(&client, publisher).await });
        }
        flags.publish(builtins.iter().map(|Builtin { name, .. }| {
            let (origin, spec) = (Origin::Flag, Ok(self.tuning.spec(name)));
            (
                name.to_string(),
                Definition { origin, spec, revision: 0, trusted: true, stored_status: Default::default() },
            )
        }));
    }
}
