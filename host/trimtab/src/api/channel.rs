//! One plugin's way to the API server.

use std::sync::Arc;

use tokio::sync::Semaphore;
use trimtab_core::wire::Reply;

use super::{Api, ApiRequest, Throttle};
use crate::election::Fence;

const MAX_IN_FLIGHT: usize = 32;

/// Sends requests within a plugin's rate, as its user, and only during its term.
pub struct Channel {
    pub api: Arc<Api>,
    pub fence: Arc<Fence>,
    throttle: Throttle,
    slots: Semaphore,
    user: Option<String>,
}

impl Channel {
    pub fn new(api: Arc<Api>, fence: Arc<Fence>, throttle: Throttle, user: Option<String>) -> Self {
        Self { api, fence, throttle, slots: Semaphore::new(MAX_IN_FLIGHT), user }
    }

    /// Sends a request when its turn has come.
    pub async fn send(&self, request: ApiRequest) -> Reply {
        let turn = async {
            self.throttle.admit().await;
            self.slots.acquire().await
        };
        let over = || "this host no longer leads the plugin".to_owned();
        let Some(_slot) = self.fence.while_open(turn).await else { return Reply::NotSent(over()) };
        let request = request.made_as(self.user.as_deref());
        self.fence.while_valid(self.api.send(&request)).await.unwrap_or_else(|| Reply::Lost(over()))
    }
}
