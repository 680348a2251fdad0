//! `trimtab check`: whether replacing kube-controller-manager would change anything in a cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;
use trimtab_client::{ApiRequest, Client, Login};
use trimtab_core::text::one_line;
use trimtab_manager::{Identities, Manager, Phase};
use trimtab_runtime::Pending;

use super::flags::Flags;
use super::support::SUPPORT;
use super::{NAME, unsupported};
use crate::cli::compiled::CacheArgs;
use crate::cli::output::say;
use crate::cli::parse::duration;
use crate::cli::run::host::Host;
use crate::logging;

const POLL: Duration = Duration::from_millis(200);
/// For plans that need a live read first, and for the plugins' reports.
const WARM_UP: Duration = Duration::from_secs(4);

/// The arguments of `trimtab check`.
#[derive(clap::Args)]
pub struct Args {
    /// The kubeconfig of a user who may read every kind [default: $KUBECONFIG, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A write is reported if it is still planned after this long, in which the present manager may make it.
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = duration)]
    settle: Duration,
    /// How long the controllers may take to see every object.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    cache: CacheArgs,
    /// kube-controller-manager's flags [default: those of its static Pod].
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

/// Writes nothing to the cluster, and fails if it has findings.
pub async fn run(args: Args) -> Result<()> {
    logging::init_quietly();
    let client = Client::new(Login::load(args.kubeconfig.as_deref(), None).await?)?;
    let line = if args.flags.is_empty() { flags_of_static_pod(&client).await? } else { args.flags };
    let Flags { run: flags, warnings, .. } = Flags::parse(line).context("the host would not start")?;
    warnings.iter().for_each(|warning| say(&format!("note: {}", one_line(warning))));
    let lacking = unsupported::find(&client).await?;
    lacking.iter().for_each(|finding| say(&format!("not supported: {}", one_line(finding))));

    let flags = flags.for_shadow_run(args.kubeconfig, args.cache);
    let mut host = Host::new(&flags, Identities::of_host).await?;
    host.start(&flags);
    let deadline = Instant::now() + args.timeout;
    while let Some(name) = flags.controllers.iter().find(|name| !has_caught_up(&host.manager, name)) {
        let state = host.manager.plugins().remove(name);
        let cause = state.as_ref().and_then(|state| state.status.last_error.as_deref()).unwrap_or("it is still busy");
        let has_failed = state.as_ref().is_some_and(|state| state.phase == Phase::LoadFailed);
        ensure!(!has_failed && Instant::now() < deadline, "{name} cannot be checked: {}", one_line(cause));
        sleep(POLL).await;
    }
    sleep(WARM_UP).await;
    let earlier = planned(&host.manager);
    sleep(args.settle).await;
    let mut writes = planned(&host.manager);
    // A status that the other manager keeps rewriting, as it does an autoscaler's, is always about to be out of date.
    writes.retain(|key, now| {
        earlier.get(key).is_some_and(|then| now.status_of.is_none() || then.status_of == now.status_of)
    });
    writes.iter().for_each(|((plugin, key), it)| say(&one_line(&format!("{plugin}, for {key}: {}", it.summary))));

    let (writes, lacking, count) = (writes.len(), lacking.len(), flags.controllers.len());
    ensure!(writes + lacking == 0, "the switch would change something: {writes} plans, and {lacking} unsupported uses");
    say(&format!("The switch would change nothing: {count} controllers have seen every object, and plan no write."));
    Ok(())
}

async fn flags_of_static_pod(client: &Client) -> Result<Vec<String>> {
    let pods = ApiRequest::get(&SUPPORT.static_pods.path).with("labelSelector", &SUPPORT.static_pods.label_selector);
    let mut flags = None;
    unsupported::for_each(client, pods, |pod| {
        let words = ["command", "args"].iter().filter_map(|part| pod["spec"]["containers"][0][part].as_array());
        flags = Some(words.flatten().skip(1).filter_map(|word| Some(word.as_str()?.to_owned())).collect());
    })
    .await?;
    flags.with_context(|| format!("the cluster shows no static Pod of {NAME}; pass its flags after `--`"))
}

fn has_caught_up(manager: &Manager, name: &str) -> bool {
    manager.plugins().get(name).is_some_and(|state| state.phase == Phase::Shadowing)
        && !manager.runtime.state.lock().has_backlog(name)
}

/// What the latest reconcile of each key came to, unless that was nothing.
fn planned(manager: &Arc<Manager>) -> BTreeMap<(String, String), Pending> {
    let shadowed = manager.plugins().into_iter().filter_map(|(name, state)| Some((name, state.status.shadow?)));
    let of_keys =
        shadowed.flat_map(|(name, it)| it.pending.into_iter().map(move |(key, what)| ((name.clone(), key), what)));
    of_keys.collect()
}
