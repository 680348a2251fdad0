//! From Plugin documents, wherever they are, to running plugins.
//!
//! Each origin publishes its definitions; [`run`] gives every name one supervisor, which loads,
//! swaps and rolls back that plugin without ever holding up another.

pub mod code;
pub mod crd;
pub mod document;
mod fetch;
pub mod folder;
pub mod kept;
mod load;
pub mod objects;
mod placement;
pub mod rbac;
mod reporter;
mod review;
pub mod status;
mod supervisor;
mod versions;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::{Instrument, error_span, warn};
use trimtab_sandbox::Sandbox;

use self::document::Spec;
pub use self::fetch::MAX_COMPONENT_BYTES;
use self::status::{Phase, Status};
use crate::api::{Api, Rate};
use crate::election::Elections;
use crate::hub::{Hub, lock};
use crate::logging::{Repeats, one_line};

/// One plugin as its origin describes it.
#[derive(Clone, Debug)]
pub struct Definition {
    pub origin: Origin,
    /// Or why its document cannot be used.
    pub spec: Result<Spec, String>,
    /// Changes whenever the plugin should be loaded again: a generation, or a hash of file times.
    pub revision: i64,
    /// Without a grant of its own, it is given what it asks for.
    pub trusted: bool,
    /// For a Plugin object, the status that it has now.
    pub stored_status: Status,
}

/// Where a definition comes from. An earlier one wins a name over a later one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Flag,
    Folder(PathBuf),
    /// A Plugin object, by uid.
    Object(String),
}

/// What the origins publish.
#[derive(Default)]
pub struct Catalog {
    definitions: BTreeMap<(String, Origin), Definition>,
    /// How many origins have yet to publish for the first time.
    pending: usize,
    /// The origins that have plugins, and can no longer tell what becomes of them.
    outdated: usize,
}

/// One origin's part of the catalog.
pub struct Publisher {
    catalog: watch::Sender<Catalog>,
    published: Option<Vec<(String, Origin)>>,
    is_outdated: bool,
}

/// What all supervisors use.
pub struct Services {
    pub hub: Arc<Hub>,
    pub api: Arc<Api>,
    pub sandbox: Sandbox,
    /// The operator's limit on each plugin's requests.
    pub rate: Rate,
    /// Where last good versions are kept.
    pub state_dir: Option<PathBuf>,
    /// The only namespaces that any plugin may act in; empty for all.
    pub namespaces: Vec<String>,
    pub elections: Arc<Elections>,
    pub board: Board,
}

/// Every plugin's state, for probes and for people.
#[derive(Default)]
pub struct Board {
    entries: Mutex<BTreeMap<String, Entry>>,
    catalog: watch::Sender<Catalog>,
}

/// One plugin's state.
#[derive(Clone)]
pub struct Entry {
    pub origin: Origin,
    pub phase: Phase,
    pub status: Status,
    /// Whether this host holds its Lease.
    pub leads: bool,
    /// Whether the host can be ready with the plugin in this state.
    pub is_started: bool,
}

impl Board {
    /// Every plugin's state, by name.
    pub fn entries(&self) -> BTreeMap<String, Entry> {
        lock(&self.entries).clone()
    }

    /// Adds an origin. The host is not ready until it has published.
    pub fn publisher(&self) -> Publisher {
        self.catalog.send_modify(|catalog| catalog.pending += 1);
        Publisher { catalog: self.catalog.clone(), published: None, is_outdated: false }
    }
}

impl Services {
    /// Why the host is not ready, unless it is. Anybody may ask, so the details are left to the log.
    pub fn why_not_ready(&self) -> Option<String> {
        let (catalog, entries) = (self.board.catalog.borrow(), lock(&self.board.entries));
        if self.api.is_unauthorized() {
            return Some("the API server refuses the host's credentials".to_owned());
        }
        if catalog.pending + catalog.outdated > 0 {
            return Some("the plugins' documents cannot be read yet, or any longer".to_owned());
        }
        catalog.definitions.keys().find_map(|(name, _)| {
            let state = match entries.get(name) {
                Some(entry) if entry.is_started => return None,
                Some(Entry { phase: Phase::Standby, .. }) => "without word of its Lease",
                entry => entry.map_or("Loading", |entry| entry.status.state()),
            };
            Some(format!("the plugin {} is {state}", one_line(name)))
        })
    }
}

impl Publisher {
    /// Notes that the origin cannot be read. If it has plugins, the host is not ready until it publishes again.
    pub fn fail(&mut self) {
        match &self.published {
            None => self.publish([]),
            Some(published) if published.is_empty() || std::mem::replace(&mut self.is_outdated, true) => {}
            Some(_) => self.catalog.send_modify(|catalog| catalog.outdated += 1),
        }
    }

    /// Replaces what this origin has published.
    pub fn publish(&mut self, definitions: impl IntoIterator<Item = (String, Definition)>) {
        self.catalog.send_modify(|catalog| {
            catalog.pending -= usize::from(self.published.is_none());
            catalog.outdated -= usize::from(std::mem::take(&mut self.is_outdated));
            let published = self.published.get_or_insert_default();
            for key in published.drain(..) {
                catalog.definitions.remove(&key);
            }
            for (name, definition) in definitions {
                let key = (name, definition.origin.clone());
                published.push(key.clone());
                catalog.definitions.insert(key, definition);
            }
        });
    }
}

/// Keeps one supervisor for each name in the catalog, for as long as the host runs.
pub async fn run(services: Arc<Services>) {
    let mut catalog = services.board.catalog.subscribe();
    let mut supervised: BTreeMap<String, watch::Sender<Option<Definition>>> = BTreeMap::new();
    let mut tasks = JoinSet::new();
    let repeats = Repeats::default();
    loop {
        let mut winners: BTreeMap<String, Definition> = BTreeMap::new();
        for ((name, origin), definition) in &catalog.borrow_and_update().definitions {
            let winner = &winners.entry(name.clone()).or_insert_with(|| definition.clone()).origin;
            if winner != origin && repeats.is_news(format!("{name} {origin}")) {
                warn!(plugin = %one_line(name), "{origin} is passed over, because {winner} has the same name; rename one");
            }
        }
        for (name, sender) in &supervised {
            sender.send_replace(winners.remove(name));
        }
        for (name, definition) in winners {
            let (sender, definitions) = watch::channel(Some(definition));
            let span = error_span!("plugin", plugin = %one_line(&name));
            supervised.insert(name.clone(), sender);
            let services = services.clone();
            tasks.spawn(async move {
                supervisor::supervise(&services, &name, definitions).instrument(span).await;
                name
            });
        }
        tokio::select! {
            _ = catalog.changed() => {}
            // A name that comes back gets its new supervisor only once the old one has cleaned up.
            Some(ended) = tasks.join_next() => match ended {
                Ok(name) => drop(supervised.remove(&name)),
                Err(_) => return,
            },
        }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Origin::Flag => "the built-in controller",
            Origin::Folder(_) => "the plugin in the folder",
            Origin::Object(_) => "the Plugin object",
        })
    }
}
