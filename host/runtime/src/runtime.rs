//! All that runs plugins against one cluster.

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::Registry;
use trimtab_client::Client;

use crate::dispatcher::dispatch;
use crate::informers::run_informers;
use crate::observers::{PlanHistory, RecentFailures};
use crate::reconciler::Reconciler;
use crate::shared::SharedState;

/// One cluster's client, cache, work queues and metrics.
pub struct Runtime {
    /// Its client.
    pub client: Arc<Client>,
    /// Its cache and work queues. A plugin runs once its [`Reconciler`] is installed there.
    pub state: Arc<SharedState<Arc<Reconciler>>>,
    /// Its counters.
    pub metrics: Registry,
    /// The inputs of its recent failed reconciles.
    pub failures: Arc<Mutex<RecentFailures>>,
    /// Its latest plans that wrote.
    pub history: Arc<PlanHistory>,
}

impl Runtime {
    /// A runtime with no plugin.
    pub fn new(client: Arc<Client>, history: Arc<PlanHistory>) -> prometheus::Result<Self> {
        let metrics = Registry::new();
        metrics.register(Box::new(client.requests.clone()))?;
        metrics.register(Box::new(client.durations.clone()))?;
        Ok(Self { client, state: Arc::default(), metrics, failures: Arc::default(), history })
    }

    /// Keeps the cache current and runs the keys that are due, for as long as the host runs.
    pub async fn run(&self) {
        let mut tasks = tokio::task::JoinSet::new();
        tasks.spawn(run_informers(self.state.clone(), self.client.clone()));
        tasks.spawn(dispatch(self.state.clone()));
        tasks.join_next().await;
    }
}
