//! One member cluster's life: its runtime, and the checks of its health.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};
use trimtab_client::{ApiRequest, Client, Login};
use trimtab_core::text::{clip, one_line};
use trimtab_runtime::{Member, Runtime, now_ms};

use super::sources::Kubeconfig;

const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// After one failed probe. It takes two in a row for a member not to be ready.
const PROBE_AGAIN: Duration = Duration::from_secs(1);

/// Never returns.
pub(super) async fn run(home: Arc<Runtime>, name: String, kubeconfig: Kubeconfig) {
    let update = |change: &dyn Fn(&mut Member) -> bool| {
        home.members.send_if_modified(|all| all.as_mut().and_then(|all| all.get_mut(&name)).is_some_and(change));
    };
    let report = |problem: Option<String>| update(&|member| set_problem(member, &problem));
    let runtime = loop {
        match connect(&home, &name, &kubeconfig).await {
            Ok(runtime) => break Arc::new(runtime),
            Err(error) => report(Some(format!("{error:#}"))),
        }
        sleep(PROBE_EVERY).await;
    };
    update(&|member| member.runtime.replace(runtime.clone()).is_none());
    let probes = async {
        loop {
            let mut problem = probe(&runtime.client).await;
            if problem.is_some() {
                sleep(PROBE_AGAIN).await;
                problem = probe(&runtime.client).await;
            }
            report(problem);
            sleep(PROBE_EVERY).await;
        }
    };
    let mut milestones = runtime.state.sync_signal();
    // Supervisors follow all members through one signal.
    let forward = async {
        while milestones.changed().await.is_ok() {
            update(&|_| true);
        }
    };
    tokio::join!(runtime.run(), probes, forward);
}

async fn connect(home: &Runtime, name: &str, kubeconfig: &Kubeconfig) -> Result<Runtime> {
    let login = match kubeconfig {
        Kubeconfig::File(path, _) => Login::load(Some(path), None).await?,
        Kubeconfig::Secret(key, text) => Login::from_secret(&key.to_string(), text).await?,
    };
    Ok(home.for_member(name, Client::new(login)?.into())?)
}

/// Why the cluster is not ready, unless it is.
async fn probe(client: &Client) -> Option<String> {
    let Ok(reply) = timeout(PROBE_TIMEOUT, client.send(&ApiRequest::get("/readyz"))).await else {
        return Some("it does not answer".to_owned());
    };
    match reply.into_result().err()? {
        // Up, and particular about who may ask.
        error if error.code == 403 => None,
        error if error.code == 0 => Some(format!("it does not answer: {}", clip(error.message(), 256))),
        error if error.code == 401 => Some("it refuses the credentials; renew its kubeconfig".to_owned()),
        error => Some(format!("its API server is not ready ({})", error.code)),
    }
}

fn set_problem(member: &mut Member, problem: &Option<String>) -> bool {
    if member.problem == *problem {
        return false;
    }
    if member.problem.is_some() != problem.is_some() {
        member.since_ms = now_ms();
    }
    match problem {
        Some(problem) => warn!("the cluster is not ready: {}", one_line(problem)),
        None => info!("the cluster is ready"),
    }
    member.problem.clone_from(problem);
    true
}
