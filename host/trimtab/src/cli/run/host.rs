//! Joins the parts of the host, and runs them until a signal comes.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tracing::info;
use trimtab_client::{Client, Elections, Login, Rate};
use trimtab_manager::{ClusterSources, SignaturePolicy, follow_clusters, follow_objects, supervise_all};
use trimtab_manager::{Definition, Folder, Identities, Manager, ManagerOptions, Mode, Origin, Publisher, Spec};
use trimtab_runtime::{PlanHistory, Runtime, SigningKeys};

use super::args::Args;
use crate::builtins::{self, Builtin};
use crate::{heap, panics, server};

/// A host whose plugins have not been started.
pub struct Host {
    pub manager: Arc<Manager>,
    /// None of them ever ends.
    pub tasks: JoinSet<()>,
    builtins: Vec<Builtin>,
    folder: Option<Folder>,
    /// Until this has published, the host is not ready.
    flags: Publisher,
    signals: Option<[Signal; 2]>,
}

impl Host {
    /// `identities` gets the host's client and all of its keys.
    pub async fn new(
        args: &Args,
        identities: impl FnOnce(&Arc<Client>, Arc<SigningKeys>) -> Identities,
    ) -> Result<Self> {
        panics::make_fatal();
        let listen = || std::io::Result::Ok([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]);
        let signals = (!args.is_shadow_run).then(listen).transpose()?;
        let builtins = args.builtins()?;
        if let Some(folder) = &args.cluster_dir {
            folder
                .read_dir()
                .with_context(|| format!("cannot read {}, which --cluster-dir names", folder.display()))?;
        }
        let folder = args.plugin_dir.as_ref().map(|path| Folder::open(path, args.trust_plugin_dir)).transpose()?;
        if builtins.is_empty() && folder.is_none() {
            if !args.runs_objects() {
                bail!("there is nothing to run; pass --controllers=replicaset,job,endpoints or --plugin-dir");
            }
            info!("without --controllers or --plugin-dir, only Plugin objects are run");
        }

        let settings = args.election.settings()?.filter(|_| !args.is_shadow_run);
        let login = Login::load(args.kubeconfig.as_deref(), args.master.as_deref()).await?.uncompressed();
        let config_files = args.files.config_files(&args.tuning, &login)?;
        let keys = args.files.signing_keys(&args.tuning)?;
        let keys = if args.is_shadow_run { keys } else { keys.checked()? };
        let client = Arc::new(Client::new(login)?);
        let webhook_port = args.webhooks.webhook_listen.map(server::WebhookPort::bind).transpose()?;
        let options = ManagerOptions {
            rate: Rate { per_second: args.kube_api_qps, burst: args.kube_api_burst },
            namespaces: args.namespace.clone(),
            state_dir: args.cache.state_dir().filter(|_| !args.is_shadow_run),
            builtins: |name| builtins::find(name).map(|builtin| (builtin.digest, builtin.wasm)),
            signature_policy: args.signature_policy.as_deref().map(SignaturePolicy::read).transpose()?,
            registry_config: args.registry_config.clone(),
            builtin_config: builtins::implied_config,
            config_files,
            credential_files: Arc::new(if args.is_shadow_run {
                Default::default()
            } else {
                args.files.credential_files()?
            }),
            webhooks: webhook_port.as_ref().map(|port| args.webhooks.options(port.address)).transpose()?,
            identities: identities(&client, Arc::new(keys)),
            reads_in_shadow: args.is_shadow_run,
        };
        let elections = Elections::start(settings, &client)?;
        let history = Arc::new(PlanHistory::new(usize::from(args.history_size) << 20));
        let manager = Arc::new(Manager::new(Runtime::new(client, history)?, elections, args.cache.sandbox()?, options));
        let (flags, running, mut tasks) = (manager.publisher(), manager.clone(), JoinSet::new());
        tasks.spawn(async move { running.runtime.run().await });
        tasks.spawn(supervise_all(manager.clone()));
        tasks.spawn(heap::trim_regularly());
        if let Some(port) = webhook_port {
            tasks.spawn(port.serve(manager.clone())?);
        }
        Ok(Self { manager, tasks, builtins, folder, flags, signals })
    }

    /// Serves the routes of `--listen`.
    pub async fn listen(&mut self, args: &Args) -> Result<()> {
        if let Some(listener) = server::bind(args.listen).await? {
            self.tasks.spawn(server::serve(listener, self.manager.clone(), args.allow_recording_secrets));
        }
        Ok(())
    }

    /// Starts the plugins once the API server is up, and returns after a signal.
    pub async fn run(mut self, args: &Args) -> Result<()> {
        let (client, mut signals) = (self.manager.runtime.client.clone(), self.signals.take());
        let signalled = signals.iter_mut().flatten().map(|signal| Box::pin(signal.recv()));
        let serve = async {
            client.wait_until_up().await?;
            self.tasks.spawn(async move { client.check_credentials().await });
            self.start(args);
            let ended = self.tasks.join_next().await;
            bail!("a part of the host has stopped ({ended:?}); please report this")
        };
        tokio::select! {
            result = serve => return result,
            _ = futures::future::select_all(signalled) => info!("stopping"),
        }
        self.manager.elections.stop().await;
        Ok(())
    }

    /// Starts the plugins of every origin.
    pub fn start(&mut self, args: &Args) {
        let Self { manager, tasks, .. } = self;
        let (folder, namespaces) = (args.cluster_dir.clone(), args.cluster_secrets.clone());
        if folder.is_some() || !namespaces.is_empty() {
            tasks.spawn(follow_clusters(manager.runtime.clone(), ClusterSources { folder, namespaces }));
        }
        if let Some(folder) = self.folder.take() {
            tasks.spawn(folder.follow(manager.publisher()));
        }
        if args.runs_objects() {
            let (client, publisher) = (manager.runtime.client.clone(), manager.publisher());
            tasks.spawn(async move { follow_objects(&client, publisher).await });
        }
        // Only now is every origin known, and with them the configurations that are left over.
        let registering = manager.clone();
        tasks.spawn(async move { registering.register_webhooks().await });
        let mode = if args.is_shadow_run { Mode::Shadow } else { Mode::Active };
        self.flags.publish(self.builtins.iter().map(|Builtin { name, .. }| {
            let (origin, spec) = (Origin::Flag, Ok(Spec { mode, ..args.tuning.spec(name) }));
            (
                name.to_string(),
                Definition { origin, spec, revision: 0, trusted: true, stored_status: Default::default() },
            )
        }));
    }
}
