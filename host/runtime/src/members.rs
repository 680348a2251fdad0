//! The member clusters, as the host knows them at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use trimtab_client::Client;

/// What informers need of a member's runtime.
pub(crate) trait HasClient: Send + Sync + 'static {
    fn client(&self) -> Arc<Client>;
}

/// Another cluster than the host's own.
#[derive(Clone)]
pub struct Member<R> {
    /// What selectors test. One of them has its name.
    pub labels: BTreeMap<String, String>,
    /// Absent while its kubeconfig cannot be used.
    pub runtime: Option<R>,
    /// Why it is not ready, unless it is.
    pub problem: Option<String>,
    /// When it joined, or last became or ceased to be ready, in milliseconds since the Unix epoch.
    pub since_ms: u64,
}

/// The members by name; absent until every source of them has been read.
pub type Members<R> = watch::Sender<Option<BTreeMap<String, Member<R>>>>;

impl<R> Member<R> {
    /// Its runtime, while it is ready.
    pub fn if_ready(&self) -> Option<&R> {
        self.runtime.as_ref().filter(|_| self.problem.is_none())
    }
}
