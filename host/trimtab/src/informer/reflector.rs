//! Lists a collection, watches it, and lists it again whenever only that can help.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::{sleep, timeout_at};
use tracing::{debug, warn};
use trimtab_core::cache::News;
use trimtab_core::object::ResourceVersion;
use trimtab_core::projection::Projection;
use trimtab_core::wire::Refusal;

use super::Trouble;
use super::source::{self, Ended, Stop};
use crate::api::{Api, ApiRequest, Resource};
use crate::backoff::Backoff;

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A watch that lasts this long works. One that is opened and then refused must not count as a recovery.
const HEALTHY: Duration = Duration::from_secs(1);
/// Plugins that start together arrive within this time. Until then, a list that one of them could not use starts over.
const STARTUP: Duration = Duration::from_millis(500);

/// All that a reflector is told.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchSpec {
    /// What to keep of each object.
    pub fields: Arc<Projection>,
    /// The latest list must have begun after this.
    pub not_before: Option<Instant>,
}

enum State {
    /// A list is under way. The watch goes on from `position` meanwhile, so that nobody is blind for it.
    Listing { position: Option<ResourceVersion> },
    /// A pause before the next list, in which the watch goes on likewise.
    BackingOff { fields: Arc<Projection>, position: Option<ResourceVersion> },
    /// The list is complete, and the watch follows on from it.
    Watching { list: List, position: ResourceVersion },
}

struct List {
    fields: Arc<Projection>,
    began: Instant,
}

/// Hands a collection's news to `sink`.
pub struct Reflector<'a, S> {
    api: &'a Api,
    resource: &'a Resource,
    collection: ApiRequest,
    sink: S,
    is_failing: AtomicBool,
}

/// What carries over from step to step.
struct Run {
    specs: watch::Receiver<WatchSpec>,
    started: Instant,
    backoff: Backoff,
    relist_failure: Trouble,
}

impl<'a, S: Fn(Vec<News>)> Reflector<'a, S> {
    pub fn new(api: &'a Api, resource: &'a Resource, collection: ApiRequest, sink: S) -> Self {
        Self { api, resource, collection, sink, is_failing: AtomicBool::new(false) }
    }

    /// Returns when the kind is no longer served.
    pub async fn run(self, specs: watch::Receiver<WatchSpec>) {
        let (backoff, relist_failure) = (Backoff::up_to(LONGEST_PAUSE), Trouble::default());
        let mut run = Run { specs, started: Instant::now(), backoff, relist_failure };
        let mut state = State::Listing { position: None };
        while let Some(next) = self.step(state, &mut run).await {
            state = next;
        }
    }

    async fn step(&self, state: State, run: &mut Run) -> Option<State> {
        match state {
            State::Listing { mut position } => {
                let list = List { fields: run.specs.borrow().fields.clone(), began: Instant::now() };
                (self.sink)(vec![News::Listing(list.fields.clone())]);
                let outdated = until(&mut run.specs, |spec| !list.fields.covers(&spec.fields) || list.is_early(spec));
                let listed = tokio::select! {
                    listed = source::list(self.api, &self.collection, &list.fields) => listed,
                    never = self.watch_meanwhile(&list.fields, &mut position) => never,
                    Ok(()) = timeout_at((run.started + STARTUP).into(), outdated) => {
                        return Some(State::Listing { position });
                    }
                };
                match listed {
                    Ok((objects, position)) => {
                        debug!(kind = %self.resource.kind, objects = objects.len(), version = position, "listed");
                        (self.sink)(vec![News::Listed(objects, position)]);
                        return Some(State::Watching { list, position });
                    }
                    Err(Stop::Unserved) => return None,
                    Err(Stop::Expired) => {}
                    // The watch still vouches for what is cached.
                    Err(Stop::Failed(refusal)) if position.is_some() => {
                        run.relist_failure.report(&self.explain("list", &refusal));
                    }
                    Err(Stop::Failed(refusal)) => self.fail("list", &refusal),
                }
                Some(State::BackingOff { fields: list.fields, position })
            }
            State::BackingOff { fields, mut position } => {
                tokio::select! {
                    () = run.backoff.pause() => {}
                    never = self.watch_meanwhile(&fields, &mut position) => never,
                }
                Some(State::Listing { position })
            }
            State::Watching { list, mut position } => {
                let since = Instant::now();
                let stop = tokio::select! {
                    stop = self.follow(&list.fields, &mut position) => Some(stop),
                    () = until(&mut run.specs, |spec| spec.fields != list.fields || list.is_early(spec)) => None,
                };
                if since.elapsed() > LONGEST_PAUSE {
                    run.backoff.reset();
                }
                match stop {
                    None => Some(State::Listing { position: Some(position) }),
                    Some(Stop::Unserved) => None,
                    Some(_) => Some(State::BackingOff { fields: list.fields, position: None }),
                }
            }
        }
    }

    /// Never returns. It clears `position` if no watch can go on from there.
    async fn watch_meanwhile<T>(&self, fields: &Projection, position: &mut Option<ResourceVersion>) -> T {
        if let Some(position) = position {
            self.follow(fields, position).await;
        }
        *position = None;
        std::future::pending().await
    }

    /// Keeps a watch open until only a list can help.
    async fn follow(&self, fields: &Projection, position: &mut ResourceVersion) -> Stop {
        let (mut backoff, mut is_in_doubt) = (Backoff::up_to(LONGEST_PAUSE), false);
        loop {
            let opened = Instant::now();
            is_in_doubt = match self.watch(fields, position, is_in_doubt).await {
                Ok(ended) => ended == Ended::Silent,
                Err(Stop::Failed(refusal)) => {
                    self.fail("watch", &refusal);
                    true
                }
                Err(stop) => return stop,
            };
            if opened.elapsed() > HEALTHY { backoff.reset() } else { backoff.pause().await }
        }
    }

    async fn watch(&self, fields: &Projection, position: &mut ResourceVersion, verify: bool) -> Result<Ended, Stop> {
        // A watch from a version that the server has yet to reach is accepted, and stays silent.
        if verify && source::current_version(self.api, &self.collection).await? < *position {
            let resource = &self.resource.plural;
            warn!("the API server's {resource} are older than the cache's, as after a restore of etcd; listing anew");
            return Err(Stop::Expired);
        }
        let events = source::open_watch(self.api, &self.collection, *position).await?;
        let recover = async {
            sleep(HEALTHY).await;
            if self.is_failing.swap(false, Ordering::Relaxed) {
                (self.sink)(vec![News::Recovered]);
            }
            std::future::pending().await
        };
        tokio::select! {
            ended = source::read_watch(events, fields, position, &self.sink) => ended,
            never = recover => never,
        }
    }

    fn fail(&self, verb: &str, refusal: &Refusal) {
        self.is_failing.store(true, Ordering::Relaxed);
        (self.sink)(vec![News::Failed(self.explain(verb, refusal))]);
    }

    fn explain(&self, verb: &str, refusal: &Refusal) -> String {
        let resource = &self.resource.plural;
        let remedy = match refusal.code {
            401 => "renew the host's credentials".to_owned(),
            403 => format!("grant the host's user list and watch on {resource} with RBAC"),
            _ => "trying again".to_owned(),
        };
        format!("cannot {verb} {resource}: {}; {remedy}", refusal.message())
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
