//! The host's requests, as the API server itself recorded them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::sleep;

use crate::cluster::TestCluster;
use crate::waiting::eventually;

/// Longer than any built-in controller's batch period.
const QUIET: Duration = Duration::from_millis(1500);

/// One request that the API server answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Who made it.
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`.
    pub verb: String,
    /// `pods` or `jobs/status`; empty for discovery.
    pub resource: String,
    /// The object's name, if it was about one.
    pub name: String,
    /// The path and the query.
    pub uri: String,
    /// The reply's status code.
    pub code: u64,
}

impl Request {
    /// Whether it tried to change something.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    fn from_event(event: &Value) -> Option<Self> {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        // A watch is recorded as it opens and again as it ends.
        let stage = if event["verb"] == "watch" { "ResponseStarted" } else { "ResponseComplete" };
        let resource = [text("/objectRef/resource"), text("/objectRef/subresource")].join("/");
        (event["stage"] == stage).then(|| Self {
            user: text("/user/username"),
            verb: text("/verb"),
            resource: resource.trim_end_matches('/').to_owned(),
            name: text("/objectRef/name"),
            uri: text("/requestURI"),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        })
    }
}

/// What has been read of the audit log. Tests poll it, so each line is parsed only once.
#[derive(Default)]
pub(crate) struct AuditLog {
    bytes_read: u64,
    requests: Vec<Request>,
}

impl AuditLog {
    fn read_on(&mut self, log: &Path) -> Result<()> {
        let (mut file, mut added) = (File::open(log)?, Vec::new());
        file.seek(SeekFrom::Start(self.bytes_read))?;
        file.read_to_end(&mut added)?;
        for line in added.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            self.requests.extend(Request::from_event(&serde_json::from_slice(line)?));
            self.bytes_read += line.len() as u64;
        }
        Ok(())
    }
}

impl TestCluster {
    /// Every request of the host's users so far, refused ones too.
    ///
    /// A request is recorded just after it takes effect, so [`settle`](Self::settle) before counting exactly.
    pub fn requests(&self) -> Vec<Request> {
        let mut audit = self.audit.lock().expect("no holder panics");
        audit.read_on(&self.audit_log()).expect("the audit log is readable");
        audit.requests.clone()
    }

    /// The [`requests`](Self::requests) that tried to change something. Events count, but Leases never rest.
    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.is_write() && request.resource != "leases").collect()
    }

    /// How many [`requests`](Self::requests) had this verb and resource.
    pub fn count(&self, verb: &str, resource: &str) -> usize {
        self.requests().iter().filter(|request| request.verb == verb && request.resource == resource).count()
    }

    /// Waits until the host has stopped writing, and returns how many writes it has made.
    pub async fn settle(&self) -> usize {
        eventually("the host stops writing", async || {
            let before = self.writes().len();
            sleep(QUIET).await;
            let writes = self.writes();
            ensure!(writes.len() == before, "its latest write is {:?}", writes.last());
            Ok(before)
        })
        .await
    }

    /// Gives the host time to write, and asserts that it has made no write beyond the first `settled`.
    pub async fn assert_silent_since(&self, settled: usize) {
        sleep(2 * QUIET).await;
        assert_eq!(self.writes()[settled..], [], "the host wrote while nothing changed");
    }
}
