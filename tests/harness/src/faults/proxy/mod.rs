//! A proxy on loopback between a manager and the API server, which misbehaves as it is told.

mod listener;
mod requests;
mod route;
mod watches;

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HOST, RETRY_AFTER};
use http::{Request, Response, Uri, Version};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use kube::Client;
use serde_json::{Value, json};
use tokio::sync::{RwLock, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;

pub use self::listener::Connections;
use self::listener::Listener;
use self::requests::Injector;
pub(super) use self::requests::LATE_MARK;
pub use self::requests::{FaultProfile, RequestFault};
use self::route::Route;
pub use self::watches::WatchFault;
use self::watches::Watches;

/// An error leaves the request without an answer: it resets the stream, or with HTTP/1 closes the connection.
type Answer = Result<Response<UnsyncBoxBody<Bytes, Infallible>>>;

/// A running proxy. It passes bodies on as bytes, so protobuf is no different from JSON.
pub struct Proxy {
    /// As in a kubeconfig.
    cluster: Value,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

struct Shared {
    server: Client,
    watches: watch::Sender<Watches>,
    healed: watch::Sender<bool>,
    /// Read-locked by each request on its way to the API server.
    in_flight: Arc<RwLock<()>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    injectors: HashMap<String, Injector>,
    /// By namespace: each write but those of Events, and each fault.
    requests: HashMap<String, Vec<(Instant, String)>>,
    faults: BTreeMap<&'static str, usize>,
    connections: Connections,
}

impl Proxy {
    /// Starts to forward through this client, which must repeat nothing by itself.
    pub async fn start(server: Client) -> Result<Self> {
        let listener = Listener::bind().await?;
        let cluster = listener.cluster.clone();
        let (watches, healed, in_flight, state) = Default::default();
        let shared = Arc::new(Shared { server, watches, healed, in_flight, state });
        Ok(Self { cluster, task: tokio::spawn(listener.serve(shared.clone())), shared })
    }

    /// A kubeconfig that leads to it.
    pub fn kubeconfig(&self) -> String {
        let context = json!({ "name": "proxy", "context": { "cluster": "proxy", "user": "nobody" } });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "proxy",
            "contexts": [context],
            "clusters": [{ "name": "proxy", "cluster": self.cluster }],
            // Over TLS, a client without credentials may prompt for some.
            "users": [{ "name": "nobody", "user": { "token": "unused" } }],
        });
        config.to_string()
    }

    /// Sets what happens to requests for objects in a namespace or, with the empty name, in none.
    pub fn set_fault_profile(&self, namespace: &str, profile: FaultProfile) {
        self.shared.state().injectors.insert(namespace.to_owned(), Injector::new(profile));
    }

    /// Sets or ends the fault of the watches on a resource, such as `pods`.
    pub fn set_watch_fault(&self, resource: &str, fault: Option<WatchFault>) {
        fault.into_iter().for_each(|fault| self.count(fault.name()));
        self.shared.watches.send_modify(|watches| watches.set(resource, fault));
    }

    /// Ends every fault, and waits for the writes that it still holds.
    pub async fn heal(&self) {
        self.shared.state().injectors.clear();
        self.shared.watches.send_modify(Watches::heal);
        self.shared.healed.send_replace(true);
        self.drain().await;
    }

    /// Waits until every request that it has taken has reached the API server and been answered.
    pub async fn drain(&self) {
        drop(self.shared.in_flight.write().await);
    }

    /// Adds a fault that was brought about elsewhere to the [`faults`](Self::faults).
    pub fn count(&self, fault: &'static str) {
        *self.shared.state().faults.entry(fault).or_default() += 1;
    }

    /// How often each fault has struck.
    pub fn faults(&self) -> BTreeMap<&'static str, usize> {
        self.shared.state().faults.clone()
    }

    /// The connections that it has accepted so far.
    pub fn connections(&self) -> Connections {
        self.shared.state().connections
    }

    /// The writes in a namespace, but for Events, and the reads that met a fault.
    pub fn requests(&self, namespace: &str) -> Vec<(Instant, String)> {
        self.shared.state().requests.get(namespace).cloned().unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        let (mut head, body) = request.into_parts();
        head.headers.remove(HOST);
        head.headers.remove(ACCEPT_ENCODING);
        head.headers.remove(AUTHORIZATION);
        // The client towards the API server speaks HTTP/1, and supplies the scheme and the authority.
        head.version = Version::HTTP_11;
        head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        let route = Route::of(&head.method, &head.uri);
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        if route.is_list_or_watch {
            self.list_or_watch(route, request).await
        } else {
            self.request(route, request).await
        }
    }

    async fn forward(&self, request: Request<Bytes>) -> Answer {
        let (head, body) = self.server.send(request.map(Into::into)).await?.into_parts();
        Ok(Response::from_parts(head, Full::new(body.collect_bytes().await?).boxed_unsync()))
    }
}

/// A Status, as the API server would word it.
fn refusal(code: u16) -> Answer {
    let reason = match code {
        410 => "Expired",
        429 => "TooManyRequests",
        504 => "Timeout",
        _ => "InternalError",
    };
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": format!("the fault proxy answers {code}"),
    });
    let mut response = Response::builder().status(code).header(CONTENT_TYPE, "application/json");
    if code == 429 {
        response = response.header(RETRY_AFTER, 1);
    }
    Ok(response.body(Full::from(status.to_string()).boxed_unsync())?)
}
