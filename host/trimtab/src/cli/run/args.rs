//! The arguments of `trimtab run`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ArgAction;
use tracing::info;

use super::{files, upstream, webhooks};
use crate::builtins::{self, Builtin};
use crate::cli::compiled::CacheArgs;
use crate::cli::parse;
use crate::logging;

/// The arguments of `trimtab run`.
#[derive(clap::Args)]
pub struct Args {
    /// The kubeconfig file [default: $KUBECONFIG, else the Pod's service account, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The API server's address, in place of the one that the kubeconfig or the Pod gives.
    #[arg(long, value_name = "URL")]
    pub(super) master: Option<String>,
    /// The built-in controllers to run, such as replicaset,job,endpoints. Upstream's names and -NAME work too. `all` is
    /// every one, and * is daemonset, deployment, disruption, endpoints, endpointslice, job, podgc, replicaset and
    /// replicationcontroller.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    pub(super) controllers: Vec<String>,
    /// Watch and act only in this namespace, so that Roles are enough; may be repeated.
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = parse::label)]
    pub(super) namespace: Vec<String>,
    /// A folder of plugins, each a NAME.wasm with its document in NAME.yaml. Changes take effect as they come.
    #[arg(long, value_name = "DIR")]
    pub(super) plugin_dir: Option<PathBuf>,
    /// Give each plugin in that folder what it asks for, unless its document has a grant.
    #[arg(long, requires = "plugin_dir")]
    pub(super) trust_plugin_dir: bool,
    /// Whether to run the cluster's Plugin objects, once their CRD is installed [default: true, unless --namespace is given].
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    pub(super) plugin_objects: Option<bool>,
    /// A folder with a kubeconfig for each member cluster, as NAME.yaml or NAME.kubeconfig. Changes take effect as they come.
    #[arg(long, value_name = "DIR")]
    pub(super) cluster_dir: Option<PathBuf>,
    /// A namespace whose Secrets in Cluster API's form are the kubeconfigs of member clusters; may be repeated.
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = parse::label)]
    pub(super) cluster_secrets: Vec<String>,
    /// Compile only components that are signed as this file demands.
    #[arg(long, value_name = "FILE")]
    pub(super) signature_policy: Option<PathBuf>,
    /// A Docker configuration with the logins or credential helpers for artifacts that name no pull secret.
    #[arg(long, value_name = "FILE")]
    pub(super) registry_config: Option<PathBuf>,
    /// The room for plans that wrote and their inputs, which `trimtab history` shows; 0 to keep none.
    #[arg(long, value_name = "MIB", default_value_t = 4)]
    pub(super) history_size: u16,
    /// Requests a second for each plugin; 0 or less for no limit.
    #[arg(long, value_name = "N", default_value_t = 200.0, allow_negative_numbers = true)]
    pub(super) kube_api_qps: f64,
    /// How many requests each plugin may make at once before that limit sets in.
    #[arg(long, value_name = "N", default_value_t = 300)]
    pub(super) kube_api_burst: u32,
    /// Where to serve probes, metrics and, to callers on loopback, `trimtab explain` and `status` [default: 127.0.0.1:10273].
    #[arg(long, value_name = "ADDR")]
    pub(super) listen: Option<SocketAddr>,
    /// Let whoever can reach loopback record reconciles with Secrets' values in them.
    #[arg(long)]
    pub(super) allow_recording_secrets: bool,
    /// How much to log. From 4 on, every reconcile and request.
    #[arg(long = "v", short, value_name = "N", default_value_t = 0)]
    pub(super) verbosity: u8,
    /// The form of log lines.
    #[arg(long, value_enum, default_value_t = logging::Format::Text)]
    pub(super) logging_format: logging::Format,
    #[command(flatten)]
    pub(super) cache: CacheArgs,
    #[command(flatten)]
    pub(super) files: files::Files,
    #[command(flatten)]
    pub(super) webhooks: webhooks::WebhookFlags,
    #[command(flatten)]
    pub(super) election: upstream::Election,
    #[command(flatten)]
    pub(super) tuning: upstream::Tuning,
    #[arg(skip)]
    pub(super) is_shadow_run: bool,
}

impl Args {
    /// The built-in plugins to run. `all` passes over those that lack a flag.
    pub(super) fn builtins(&self) -> Result<Vec<Builtin>> {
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

    pub(super) fn runs_objects(&self) -> bool {
        self.plugin_objects.unwrap_or(self.namespace.is_empty())
    }

    /// The same controllers with the same settings, run from elsewhere and in shadow mode.
    pub(super) fn for_shadow_run(mut self, kubeconfig: Option<PathBuf>, cache: CacheArgs) -> Self {
        self.tuning.take_service_account_credentials();
        self.tuning.drop_missing_config_files();
        self.webhooks.webhook_listen = None;
        let (master, plugin_dir, plugin_objects) = (None, None, Some(false));
        Self { kubeconfig, master, plugin_dir, plugin_objects, cache, is_shadow_run: true, ..self }
    }
}
