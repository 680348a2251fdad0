//! `trimtab run`: joins the parts of the host, and runs them until a signal comes.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tracing::info;
use trimtab_core::contract::Contract;
use trimtab_core::grant::Grant;
use trimtab_core::limits::Limits;
use trimtab_core::manifest::Manifest;
use trimtab_sandbox::Sandbox;

use crate::api::{Api, Rate, Throttle, connect};
use crate::builtins::{self, Builtin};
use crate::hub::Hub;
use crate::recorder::Recorder;
use crate::runner::Runner;
use crate::{admin, dispatcher, informer, logging};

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
    /// Requests a second for each plugin; 0 or less for no limit.
    #[arg(long, value_name = "N", default_value_t = 200.0, allow_negative_numbers = true)]
    kube_api_qps: f64,
    /// How many requests each plugin may make at once before that limit sets in.
    #[arg(long, value_name = "N", default_value_t = 300)]
    kube_api_burst: u32,
    /// Where to serve /healthz and /readyz.
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Whether to hold a Lease before acting. Only false is supported.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", action = clap::ArgAction::Set)]
    leader_elect: bool,
    /// Where to keep compiled plugins [default: the user's cache].
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

/// Runs the host.
pub async fn run(args: Args) -> Result<()> {
    logging::init();
    if args.leader_elect {
        bail!("leader election is not supported; run one replica with --leader-elect=false");
    }
    let plugins = builtins::named(&args.controllers)?;
    if plugins.is_empty() {
        bail!("there is nothing to run; name controllers, as in --controllers=replicaset,job,endpoints");
    }
    let hub = Arc::new(Hub::default());
    let mut tasks = JoinSet::new();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::select! {
        result = serve(&args, &plugins, &hub, &mut tasks) => return result,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, hub.drain()).await;
    Ok(())
}

async fn serve(args: &Args, plugins: &[Builtin], hub: &Arc<Hub>, tasks: &mut JoinSet<()>) -> Result<()> {
    let api = Arc::new(Api::new(connect::configure(args.kubeconfig.as_deref()).await?)?);
    if let Some(address) = args.listen {
        let (hub, names): (_, Vec<_>) = (hub.clone(), plugins.iter().map(|plugin| plugin.name).collect());
        let ready = move || hub.read(|state| names.iter().all(|name| state.is_running(name)));
        tasks.spawn(admin::serve(admin::bind(address).await?, ready));
    }
    connect::wait_until_up(&api).await?;

    let rate = Rate { per_second: args.kube_api_qps, burst: args.kube_api_burst };
    let recorder = Arc::new(Recorder::default());
    tasks.spawn(recorder.clone().run(api.clone(), Throttle::new([rate])));
    tasks.spawn(informer::run(hub.clone(), api.clone()));
    tasks.spawn(dispatcher::run(hub.clone()));

    let cache_dirs =
        Vec::from_iter(args.cache_dir.clone().or_else(|| Some(trimtab_toolchain::cache_dir().ok()?.join("compiled"))));
    let compiler = vec![std::env::current_exe()?.into(), "compile-component".into()];
    let sandbox = Sandbox::new(trimtab_sandbox::Options { cache_dirs, compiler })?;
    for Builtin { name, wasm } in plugins {
        let limits = Limits::default();
        let component = sandbox.load(wasm).await.with_context(|| format!("cannot load {name}"))?;
        let manifest = component.describe("{}", &limits).await?.and_then(|json| Manifest::parse(&json));
        let contract = manifest.and_then(|manifest| {
            Contract::new(name, manifest.clone(), Grant::asked_by(&manifest), "{}".to_owned(), limits)
        });
        let contract = Arc::new(contract.map_err(|cause| anyhow!("cannot load {name}: {cause}"))?);
        info!(plugin = name, digest = component.digest(), "loaded");
        let runner = Arc::new(Runner::new(component, &limits, api.clone(), rate, recorder.clone()));
        hub.configure(|state| state.install(contract, runner, None, Instant::now()));
    }
    let ended = tasks.join_next().await;
    bail!("a part of the host has stopped ({ended:?}); please report this")
}
