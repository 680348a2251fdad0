//! Writes one Plugin object's status and Events.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::Instrument;
use trimtab_client::{ApiRequest, Leadership, LogDedup, ScopedClient, Throttle};
use trimtab_core::api::{Key, Verb};
use trimtab_runtime::Recorder;

use crate::manager::Manager;
use crate::spec::{Status, plugin_kind};

/// Counters and errors of a busy plugin reach its object no more often than this.
const ROUTINE_EVERY: Duration = Duration::from_secs(2);

/// Writes one object's status and Events.
pub(super) struct StatusWriter {
    pub client: Arc<ScopedClient>,
    pub recorder: Arc<Recorder>,
    /// What the object has, or is about to.
    pub status: watch::Sender<Status>,
    last_written: Instant,
    _task: JoinSet<()>,
}

impl StatusWriter {
    pub fn new(manager: &Manager, name: &str, uid: &str, leadership: &Leadership, stored: &Status) -> Self {
        let client = || {
            ScopedClient::new(
                manager.options.identities.of(name).client.clone(),
                leadership.fence.clone(),
                Throttle::new([manager.options.rate]),
                None,
            )
        };
        let (recorder, client) = (Recorder::new(client()), Arc::new(client()));
        let ((status, statuses), mut task) = (watch::channel(stored.clone()), JoinSet::new());
        task.spawn(write_each(client.clone(), name.to_owned(), uid.to_owned(), statuses).in_current_span());
        Self { client, recorder, status, last_written: Instant::now(), _task: task }
    }

    /// Writes a status that is new. Returns when to offer it again, if it is too soon for that.
    pub fn offer(&mut self, status: &Status, is_passing: bool) -> Option<Instant> {
        let written = self.status.borrow().clone();
        // After a restart, the status that is there will most likely be right again in a moment.
        if written == *status || (is_passing && written.observed_generation == status.observed_generation) {
            return None;
        }
        let is_urgent = (&written.conditions, &written.digest, &written.history)
            != (&status.conditions, &status.digest, &status.history);
        if !is_urgent && self.last_written.elapsed() < ROUTINE_EVERY {
            return Some(self.last_written + ROUTINE_EVERY);
        }
        self.status.send_replace(status.clone());
        self.last_written = Instant::now();
        None
    }
}

async fn write_each(client: Arc<ScopedClient>, name: String, uid: String, mut statuses: watch::Receiver<Status>) {
    let failures = LogDedup::default();
    while statuses.changed().await.is_ok() {
        let status = statuses.borrow_and_update().clone();
        if let Err(cause) = write_status(&client, &name, &uid, &status).await {
            failures.warn(&format!("cannot write the Plugin's status: {cause}"));
            tokio::time::sleep(ROUTINE_EVERY).await;
            statuses.mark_changed();
        }
    }
}

/// Replaces the status of the object with this uid.
async fn write_status(client: &ScopedClient, name: &str, uid: &str, status: &Status) -> anyhow::Result<()> {
    let resource = client.unscoped.resolve(&plugin_kind()).await?;
    let patch = json!([
        {"op": "test", "path": "/metadata/uid", "value": uid},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let request =
        ApiRequest::new(Verb::JsonPatch, resource.path(&Key::new(None, name), Some("status")), patch.to_string());
    match client.send(request.metadata_only()).await.into_result() {
        Err(error) if error.code != 404 => Err(error.into()),
        _ => Ok(()),
    }
}
