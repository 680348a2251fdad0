//! Evidence that both managers have caught up.
//!
//! Silence proves nothing on a busy machine. So in a namespace of its own, one Pod for each controller turns ready
//! and unready by turns, and a barrier is passed when every controller has reported the change. Watches and queues
//! keep their order, and the barrier waits out the same batch periods as any other change. A namespace is quiet when
//! nothing in it has changed since before the last barrier that was passed began.

use std::convert::Infallible;

use anyhow::{Result, ensure};
use futures::future::try_join;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Duration, Instant, sleep, sleep_until};
use trimtab_local::kinds::POD;

use super::controllers::Controller;
use super::scenario::Step;
use super::side::Side;
use super::view::View;
use super::{all_pods, ready, start, unready};
use crate::workloads;

const SHORTEST_BARRIER: Duration = Duration::from_secs(1);
/// For syncs that began before the probe's and run beside it.
const MARGIN: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(120);

/// Sends the time at which each barrier began, once it is passed. Returns only if a manager stops answering.
pub(super) async fn run(
    [mut upstream, mut trimtab]: [Side; 2],
    controllers: &[&Controller],
    barriers: &watch::Sender<Instant>,
) -> Result<Infallible> {
    try_join(prepare(&mut upstream, controllers), prepare(&mut trimtab, controllers)).await?;
    let mut is_ready = true;
    loop {
        let began = Instant::now();
        try_join(flip(&mut upstream, controllers, is_ready), flip(&mut trimtab, controllers, is_ready)).await?;
        sleep_until((Instant::now() + MARGIN).max(began + SHORTEST_BARRIER)).await;
        barriers.send_replace(began);
        is_ready = !is_ready;
    }
}

async fn prepare(side: &mut Side, controllers: &[&Controller]) -> Result<()> {
    let mut probes = vec![(POD, workloads::pod("served", "served"))];
    for (kind, probe) in controllers.iter().flat_map(|controller| &controller.probe) {
        let probe = (*kind, probe.object.clone());
        if !probes.contains(&probe) {
            probes.push(probe);
        }
    }
    let pods = probes.iter().filter(|(kind, object)| *kind == POD || object["spec"]["template"].is_object()).count();
    for (kind, object) in probes {
        side.objects(kind).create(object).await?;
    }
    until(side, |view| (view.all(POD).len() != pods).then_some("a controller of Pods")).await?;
    side.take(&Step::Pods(all_pods(), start().on("control").unready().into()), Timestamp::now(), true).await
}

async fn flip(side: &mut Side, controllers: &[&Controller], is_ready: bool) -> Result<()> {
    let act = if is_ready { ready() } else { unready() };
    side.take(&Step::Pods(all_pods(), act.into()), Timestamp::now(), true).await?;
    let behind = |view: &View| {
        controllers
            .iter()
            .find(|controller| controller.probe.iter().any(|(_, probe)| probe.reports_ready(view) != is_ready))
    };
    until(side, |view| behind(view).map(|controller| controller.plugin)).await
}

/// Waits until `behind` names no controller.
async fn until(side: &Side, behind: impl Fn(&View) -> Option<&'static str>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let seen = side.changed();
        let Some(controller) = behind(&side.view()) else { return Ok(()) };
        while side.changed() == seen {
            ensure!(Instant::now() < deadline, "{controller} did not react to a Pod within {PATIENCE:?}");
            sleep(Duration::from_millis(20)).await;
        }
    }
}
