//! `trimtab run`: joins the parts of the host, and runs them until a signal comes.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ArgAction;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tracing::info;

use super::compiled::CacheArgs;
use crate::admin::Admin;
use crate::api::{Api, Rate, connect};
use crate::hub::Hub;
use crate::plugin::document::{Source, Spec};
use crate::plugin::folder::Folder;
use crate::plugin::{Board, Definition, Origin, Services, objects};
use crate::{admin, builtins, dispatcher, informer, logging, plugin};

/// How long the plans in flight have to finish once a signal has come.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// The arguments of `trimtab run`.
#[derive(clap::Args)]
pub struct Args {
    /// The kubeconfig file [default: $KUBECONFIG, else the Pod's service account, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The built-in controllers to run, such as replicaset,job,endpoints. Upstream's names work too.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    controllers: Vec<String>,
    /// A folder of plugins, each a NAME.wasm with its document in NAME.yaml. Changes take effect as they come.
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Give each plugin in that folder what it asks for, unless its document has a grant.
    #[arg(long, requires = "plugin_dir")]
    trust_plugin_dir: bool,
    /// Whether to run the cluster's Plugin objects, once their CRD is installed.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true", action = ArgAction::Set)]
    plugin_objects: bool,
    /// Requests a second for each plugin; 0 or less for no limit.
    #[arg(long, value_name = "N", default_value_t = 200.0, allow_negative_numbers = true)]
    kube_api_qps: f64,
    /// How many requests each plugin may make at once before that limit sets in.
    #[arg(long, value_name = "N", default_value_t = 300)]
    kube_api_burst: u32,
    /// Where to serve probes and, to callers on loopback, `trimtab explain` and `status` [default: 127.0.0.1:10273].
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Let whoever can reach loopback record reconciles with Secrets' values in them.
    #[arg(long)]
    allow_recording_secrets: bool,
    /// Whether to hold a Lease before acting. Only false is supported.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", action = ArgAction::Set)]
    leader_elect: bool,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Runs the host.
pub async fn run(args: Args) -> Result<()> {
    logging::init();
    if args.leader_elect {
        bail!("leader election is not supported; run one replica with --leader-elect=false");
    }
    let hub = Arc::new(Hub::default());
    let mut tasks = JoinSet::new();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::select! {
        result = serve(&args, &hub, &mut tasks) => return result,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, hub.drain()).await;
    Ok(())
}

async fn serve(args: &Args, hub: &Arc<Hub>, tasks: &mut JoinSet<()>) -> Result<()> {
    let builtins = builtins::named(&args.controllers)?;
    let folder = args.plugin_dir.as_ref().map(|path| Folder::open(path, args.trust_plugin_dir)).transpose()?;
    if builtins.is_empty() && folder.is_none() {
        if !args.plugin_objects {
            bail!("there is nothing to run; pass --controllers=replicaset,job,endpoints or --plugin-dir");
        }
        info!("without --controllers or --plugin-dir, only Plugin objects are run");
    }
    let api = Arc::new(Api::new(connect::configure(args.kubeconfig.as_deref()).await?)?);

    let board = Arc::new(Board::default());
    let mut flags = board.publisher();
    let services = Arc::new(Services {
        hub: hub.clone(),
        api: api.clone(),
        sandbox: args.cache.sandbox()?,
        rate: Rate { per_second: args.kube_api_qps, burst: args.kube_api_burst },
        state_dir: args.cache.state_dir(),
        board: board.clone(),
    });
    if let Some(listener) = admin::bind(args.listen).await? {
        tasks.spawn(Admin { services: services.clone(), allows_secrets: args.allow_recording_secrets }.serve(listener));
    }
    connect::wait_until_up(&api).await?;

    if let Some(folder) = folder {
        tasks.spawn(folder.follow(board.publisher()));
    }
    if args.plugin_objects {
        let (api, publisher) = (api.clone(), board.publisher());
        tasks.spawn(async move { objects::follow(&api, publisher).await });
    }
    flags.publish(builtins.iter().map(|builtin| {
        let spec = Ok(Spec {
            source: Source { builtin: Some(builtin.name.to_owned()), ..Source::default() },
            ..Spec::default()
        });
        (
            builtin.name.to_owned(),
            Definition { origin: Origin::Flag, spec, revision: 0, trusted: true, stored_status: Default::default() },
        )
    }));

    tasks.spawn(informer::run(hub.clone(), api.clone()));
    tasks.spawn(dispatcher::run(hub.clone()));
    tasks.spawn(plugin::run(services));
    let ended = tasks.join_next().await;
    bail!("a part of the host has stopped ({ended:?}); please report this")
}
