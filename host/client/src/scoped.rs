//! One plugin's way to the API server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use trimtab_core::api::Kind;
use trimtab_core::execute::Reply;
use trimtab_core::validate::DiscoveryError;

use crate::client::{Client, MAX_ATTEMPTS};
use crate::discovery::Resource;
use crate::fence::Fence;
use crate::request::ApiRequest;
use crate::throttle::Throttle;

const MAX_IN_FLIGHT: usize = 32;
/// For this long, a kind that the API server did not know is not asked for again.
const UNKNOWN_FOR: Duration = Duration::from_secs(1);

/// Sends requests within a plugin's rate, as its user, and only while this host leads it.
pub struct ScopedClient {
    /// The client underneath, which is not limited.
    pub unscoped: Arc<Client>,
    /// Open while this host leads the plugin.
    pub fence: Arc<Fence>,
    /// Closed when the grant that the requests were checked against is replaced.
    grant: Arc<Fence>,
    throttle: Throttle,
    slots: Semaphore,
    user: Option<String>,
    unknown: Mutex<HashMap<Kind, Instant>>,
}

impl ScopedClient {
    /// A client that impersonates `user`, if there is one.
    pub fn new(client: Arc<Client>, fence: Arc<Fence>, throttle: Throttle, user: Option<String>) -> Self {
        let (grant, unknown) = Default::default();
        Self { unscoped: client, fence, grant, throttle, slots: Semaphore::new(MAX_IN_FLIGHT), user, unknown }
    }

    /// Lets no request start once `grant` is closed either.
    pub fn within(self, grant: Arc<Fence>) -> Self {
        Self { grant, ..self }
    }

    /// Whether a request may start.
    pub fn is_open(&self) -> bool {
        self.fence.is_open() && self.grant.is_open()
    }

    /// Sends a request when its turn has come. A repeat that the API server asks for waits for a turn of its own.
    pub async fn send(&self, request: ApiRequest) -> Reply {
        let request = request.made_as(self.user.as_deref());
        let (mut reply, mut pause) = (Reply::NotSent("the plugin may no longer act".to_owned()), None);
        for _ in 0..MAX_ATTEMPTS {
            let admitted = async {
                futures::future::OptionFuture::from(pause.map(tokio::time::sleep)).await;
                self.throttle.admit().await;
                self.slots.acquire().await
            };
            let Some(Some(_slot)) = self.fence.while_open(self.grant.while_open(admitted)).await else { break };
            let lapsed = || (Reply::Lost("this host no longer leads the plugin".to_owned()), None);
            (reply, pause) = self.fence.send(self.unscoped.send_once(&request)).await.unwrap_or_else(lapsed);
            if pause.is_none() {
                break;
            }
        }
        reply
    }

    /// Waits for `turn` and then does `work` outside the cluster, under the same fences as a request.
    pub async fn fenced(&self, turn: impl Future, work: impl Future<Output = Reply>) -> Reply {
        if self.fence.while_open(self.grant.while_open(turn)).await.flatten().is_none() {
            return Reply::NotSent("the plugin may no longer act".to_owned());
        }
        self.fence.send(work).await.unwrap_or_else(|| Reply::Lost("this host no longer leads the plugin".to_owned()))
    }

    /// Waits for a turn, for requests that the host makes as itself at the plugin's wish.
    pub async fn admit(&self) {
        self.throttle.admit().await;
    }

    /// As [`Client::resolve`]. A plugin chooses its kinds, so asking for them counts as its requests.
    pub async fn resolve(&self, kind: &Kind) -> Result<Arc<Resource>, DiscoveryError> {
        if self.unknown.lock().get(kind).is_some_and(|since| since.elapsed() < UNKNOWN_FOR) {
            return Err(DiscoveryError::Unknown(kind.clone()));
        }
        let resolved = self.unscoped.discovery.resolve(kind, |request| self.send(request)).await;
        if let Err(DiscoveryError::Unknown(_)) = resolved {
            let mut unknown = self.unknown.lock();
            unknown.retain(|_, since| since.elapsed() < UNKNOWN_FOR);
            unknown.insert(kind.clone(), Instant::now());
        }
        resolved
    }
}
