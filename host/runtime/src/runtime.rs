//! All that runs plugins against one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::Registry;
use tracing::Instrument;
use trimtab_client::Client;

use crate::dispatcher::dispatch;
use crate::informers::run_informers;
use crate::members::{self, HasClient};
use crate::observers::{PlanHistory, RecentFailures};
use crate::reconciler::Reconciler;
use crate::shared::SharedState;

/// A member cluster.
pub type Member = members::Member<Arc<Runtime>>;
/// The member clusters by name; absent until every source of them has been read.
pub type Members = members::Members<Arc<Runtime>>;

/// One cluster's client, cache, work queues and metrics.
pub struct Runtime {
    /// Its name, if it is a member cluster.
    pub cluster: Option<Arc<str>>,
    /// Its member clusters. A member has none.
    pub members: Members,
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

impl HasClient for Arc<Runtime> {
    fn client(&self) -> Arc<Client> {
        self.client.clone()
    }
}

impl Runtime {
    /// A runtime with no plugin.
    pub fn new(client: Arc<Client>, history: Arc<PlanHistory>) -> prometheus::Result<Self> {
        let metrics = Registry::new();
        metrics.register(Box::new(client.requests.clone()))?;
        metrics.register(Box::new(client.durations.clone()))?;
        let members = Members::new(Some(BTreeMap::new()));
        Ok(Self { cluster: None, members, client, state: Arc::default(), metrics, failures: Arc::default(), history })
    }

    /// The runtime of a member cluster, which shares only the history with this one.
    pub fn for_member(&self, name: &str, client: Arc<Client>) -> prometheus::Result<Self> {
        Ok(Self { cluster: Some(name.into()), ..Self::new(client, self.history.clone())? })
    }

    /// Those of its members whose kubeconfigs can be used.
    pub fn member_runtimes(&self) -> Vec<Arc<Runtime>> {
        self.members.borrow().iter().flatten().filter_map(|(_, member)| member.runtime.clone()).collect()
    }

    /// Keeps the cache current and runs the keys that are due, for as long as the host runs.
    pub async fn run(&self) {
        let mut tasks = tokio::task::JoinSet::new();
        tasks.spawn(run_informers(self.state.clone(), self.client.clone(), self.members.clone()).in_current_span());
        tasks.spawn(dispatch(self.state.clone()).in_current_span());
        tasks.join_next().await;
    }
}
