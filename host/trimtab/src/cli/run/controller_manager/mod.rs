//! The host under the name kube-controller-manager: with its flags, its Lease, its accounts and its port.

pub mod check;
mod flags;
mod support;
mod unsupported;

use std::sync::Arc;

use anyhow::Result;
use tracing::warn;
use trimtab_client::Client;
use trimtab_manager::{Identities, Identity};
use trimtab_runtime::SigningKeys;

use self::flags::Flags;
pub use self::flags::NAME;
use self::support::SUPPORT;
use super::host::Host;
use crate::{logging, server};

const NAMESPACE: &str = "kube-system";
/// The account of every plugin that is not one of upstream's controllers. `deploy/plugin-objects.yaml` has its role.
const PLUGINS_ACCOUNT: &str = "trimtab-plugins";

/// Runs the host with the process's arguments.
pub async fn run() -> Result<()> {
    let Flags { run: mut args, serving, warnings } = Flags::of(&flags::command().get_matches())?;
    logging::init(args.verbosity, args.logging_format);
    warnings.iter().for_each(|warning| warn!("{warning}"));
    let uses_accounts = args.tuning.take_service_account_credentials();
    let own_keys = Arc::new(args.files.own_signing_keys()?);
    let mut host =
        Host::new(&args, |client, keys| identities(client, keys, own_keys, &args.controllers, uses_accounts)).await?;
    if let Some(port) = serving.bind().await? {
        host.tasks.spawn(port.serve(server::probes_and_metrics(host.manager.clone())));
    }
    // The Pod shares the node's loopback address, so the routes that need no credentials stay off unless asked for.
    if args.listen.is_some() {
        host.listen(&args).await?;
    }
    host.run(&args).await
}

/// Other plugins get neither the manager's rights nor the cluster's keys, since either would make them its administrator.
fn identities(
    client: &Arc<Client>,
    keys: Arc<SigningKeys>,
    own_keys: Arc<SigningKeys>,
    controllers: &[String],
    uses_accounts: bool,
) -> Identities {
    let of_controller = |name: &String| {
        let account = SUPPORT.accounts.get(name).filter(|_| uses_accounts);
        let client = account.map_or_else(|| client.derive(), |account| client.derive().as_account(NAMESPACE, account));
        let client = Arc::new(client.within_bootstrap_roles());
        (name.clone(), Identity { client, signing_keys: keys.clone(), is_reviewed: false })
    };
    let others = Arc::new(client.derive().as_account(NAMESPACE, PLUGINS_ACCOUNT));
    Identities {
        by_plugin: controllers.iter().map(of_controller).collect(),
        default: Identity { client: others, signing_keys: own_keys, is_reviewed: true },
    }
}
