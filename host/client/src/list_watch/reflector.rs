//! Lists a collection, watches it, and lists it again whenever only that can help.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout_at};
use tracing::{debug, warn};

use trimtab_core::cache::{Compressor, ResourceVersion, Store, WatchEvent};
use trimtab_core::execute::ApiError;
use trimtab_core::json::FieldSet;

use super::decoder::Decoder;
use super::error::ListWatchError;
use super::protocol::{self, WatchEnd};
use crate::backoff::Backoff;
use crate::client::Client;
use crate::discovery::Resource;
use crate::log::LogDedup;
use crate::request::ApiRequest;

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A watch that lasts this long works. One that is opened and then refused must not count as a recovery.
const HEALTHY: Duration = Duration::from_secs(1);
/// Plugins that start together arrive within this time. Until then, a list that one of them could not use starts over.
const STARTUP: Duration = Duration::from_secs(5);

/// All that a reflector is told.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchSpec {
    /// What to keep of each object.
    pub fields: Arc<FieldSet>,
    /// The latest list must have begun after this.
    pub not_before: Option<Instant>,
}

enum ReflectorState {
    /// A list is under way. The watch goes on from `position` meanwhile, so that nobody is blind for it.
    Listing { position: Option<ResourceVersion> },
    /// A pause before the next list, in which the watch goes on likewise.
    BackingOff { fields: Arc<FieldSet>, position: Option<ResourceVersion> },
    /// The list is complete, and the watch follows on from it.
    Watching { list: List, position: ResourceVersion },
}

struct List {
    fields: Arc<FieldSet>,
    began: Instant,
}

/// Hands a collection's events to `sink`.
pub struct Reflector<'a, S> {
    client: &'a Client,
    resource: &'a Resource,
    collection: ApiRequest,
    sink: S,
    held: Option<&'a (dyn Fn() -> Store + Sync)>,
    is_failing: AtomicBool,
    needs_json: AtomicBool,
    compressor: Mutex<Compressor>,
}

/// What carries over from step to step.
struct RunState {
    specs: watch::Receiver<WatchSpec>,
    started: Instant,
    backoff: Backoff,
    relist_failure: LogDedup,
}

impl<'a, S: Fn(Vec<WatchEvent>)> Reflector<'a, S> {
    /// A reflector of the objects that this request lists.
    pub fn new(client: &'a Client, resource: &'a Resource, collection: ApiRequest, sink: S) -> Self {
        let (is_failing, needs_json, compressor) = Default::default();
        Self { client, resource, collection, sink, held: None, is_failing, needs_json, compressor }
    }

    /// Has a list share what has not changed with the objects that are held, so that it does not double the memory.
    pub fn sharing(self, held: &'a (dyn Fn() -> Store + Sync)) -> Self {
        Self { held: Some(held), ..self }
    }

    /// Returns when the kind is no longer served.
    pub async fn run(self, specs: watch::Receiver<WatchSpec>) {
        let (backoff, relist_failure) = (Backoff::up_to(LONGEST_PAUSE), LogDedup::default());
        let mut progress = RunState { specs, started: Instant::now(), backoff, relist_failure };
        let mut state = ReflectorState::Listing { position: None };
        while let Some(next) = self.step(state, &mut progress).await {
            state = next;
        }
    }

    async fn step(&self, state: ReflectorState, progress: &mut RunState) -> Option<ReflectorState> {
        match state {
            ReflectorState::Listing { mut position } => {
                let list = List { fields: progress.specs.borrow().fields.clone(), began: Instant::now() };
                (self.sink)(vec![WatchEvent::Listing(list.fields.clone())]);
                let outdated =
                    until(&mut progress.specs, |spec| !list.fields.covers(&spec.fields) || list.is_early(spec));
                let decoder = self.decoder(&list.fields).sharing(self.held.map(|held| held()).unwrap_or_default());
                let listed = tokio::select! {
                    listed = protocol::list(self.client, &self.collection, decoder) => listed,
                    never = self.watch_meanwhile(&list.fields, &mut position) => never,
                    Ok(()) = timeout_at((progress.started + STARTUP).into(), outdated) => {
                        return Some(ReflectorState::Listing { position });
                    }
                };
                match listed {
                    Ok((objects, position)) => {
                        debug!(kind = %self.resource.kind, objects = objects.len(), version = position, "listed");
                        (self.sink)(vec![WatchEvent::Listed(objects, position)]);
                        return Some(ReflectorState::Watching { list, position });
                    }
                    Err(ListWatchError::Unserved) => return None,
                    Err(ListWatchError::Expired) => {}
                    Err(ListWatchError::NeedsJson) => {
                        self.turn_to_json();
                        return Some(ReflectorState::Listing { position });
                    }
                    // The watch still vouches for what is cached.
                    Err(ListWatchError::Failed(error)) if position.is_some() => {
                        progress.relist_failure.warn(&self.explain("list", &error));
                    }
                    Err(ListWatchError::Failed(error)) => self.fail("list", &error),
                }
                Some(ReflectorState::BackingOff { fields: list.fields, position })
            }
            ReflectorState::BackingOff { fields, mut position } => {
                tokio::select! {
                    () = progress.backoff.pause() => {}
                    never = self.watch_meanwhile(&fields, &mut position) => never,
                }
                Some(ReflectorState::Listing { position })
            }
            ReflectorState::Watching { list, mut position } => {
                let since = Instant::now();
                let stop = tokio::select! {
                    stop = self.follow(&list.fields, &mut position) => Some(stop),
                    () = until(&mut progress.specs, |spec| spec.fields != list.fields || list.is_early(spec)) => None,
                };
                if since.elapsed() > LONGEST_PAUSE {
                    progress.backoff.reset();
                }
                match stop {
                    None => Some(ReflectorState::Listing { position: Some(position) }),
                    Some(ListWatchError::Unserved) => None,
                    Some(_) => Some(ReflectorState::BackingOff { fields: list.fields, position: None }),
                }
            }
        }
    }

    /// Never returns. It clears `position` if no watch can go on from there.
    async fn watch_meanwhile<T>(&self, fields: &FieldSet, position: &mut Option<ResourceVersion>) -> T {
        if let Some(position) = position {
            self.follow(fields, position).await;
        }
        *position = None;
        std::future::pending().await
    }

    /// Keeps a watch open until only a list can help.
    async fn follow(&self, fields: &FieldSet, position: &mut ResourceVersion) -> ListWatchError {
        let (mut backoff, mut is_in_doubt) = (Backoff::up_to(LONGEST_PAUSE), false);
        loop {
            let opened = Instant::now();
            is_in_doubt = match self.watch(fields, position, is_in_doubt).await {
                Ok(ended) => ended == WatchEnd::Silent,
                Err(ListWatchError::Failed(error)) => {
                    self.fail("watch", &error);
                    true
                }
                Err(ListWatchError::NeedsJson) => {
                    self.turn_to_json();
                    continue;
                }
                Err(stop) => return stop,
            };
            if opened.elapsed() > HEALTHY { backoff.reset() } else { backoff.pause().await }
        }
    }

    async fn watch(
        &self,
        fields: &FieldSet,
        position: &mut ResourceVersion,
        verify: bool,
    ) -> Result<WatchEnd, ListWatchError> {
        // A watch from a version that the server has yet to reach is accepted, and stays silent.
        if verify && protocol::current_version(self.client, &self.collection).await? < *position {
            let resource = &self.resource.plural;
            warn!("the API server's {resource} are older than the cache's, as after a restore of etcd; listing anew");
            return Err(ListWatchError::Expired);
        }
        let decoder = self.decoder(fields);
        let events = protocol::open_watch(self.client, &self.collection, &decoder, *position).await?;
        let recover = async {
            sleep(HEALTHY).await;
            if self.is_failing.swap(false, Ordering::Relaxed) {
                (self.sink)(vec![WatchEvent::Recovered]);
            }
            std::future::pending().await
        };
        tokio::select! {
            ended = protocol::read_watch(events, decoder, position, &self.sink) => ended,
            never = recover => never,
        }
    }

    fn decoder<'f>(&'f self, fields: &'f FieldSet) -> Decoder<'f> {
        Decoder::new(&self.resource.kind, fields, self.needs_json.load(Ordering::Relaxed), &self.compressor)
    }

    fn turn_to_json(&self) {
        debug!(kind = %self.resource.kind, "asking for JSON from now on");
        self.needs_json.store(true, Ordering::Relaxed);
    }

    fn fail(&self, verb: &str, error: &ApiError) {
        self.is_failing.store(true, Ordering::Relaxed);
        (self.sink)(vec![WatchEvent::Failed(self.explain(verb, error))]);
    }

    fn explain(&self, verb: &str, error: &ApiError) -> String {
        let resource = &self.resource.plural;
        let remedy = match error.code {
            401 => "renew the host's credentials".to_owned(),
            403 => format!("grant the host's user list and watch on {resource} with RBAC"),
            _ => "trying again".to_owned(),
        };
        format!("cannot {verb} {resource}: {}; {remedy}", error.message())
    }
}

impl List {
    fn is_early(&self, spec: &WatchSpec) -> bool {
        spec.not_before.is_some_and(|time| self.began <= time)
    }
}

/// Returns once the spec is such, which may be never.
async fn until(specs: &mut watch::Receiver<WatchSpec>, is_such: impl FnMut(&WatchSpec) -> bool) {
    if specs.wait_for(is_such).await.is_err() {
        std::future::pending().await
    }
}
