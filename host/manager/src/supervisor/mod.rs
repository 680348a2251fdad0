//! Gives every plugin a supervisor, which loads, swaps and rolls it back without ever holding up another.

mod instance;
mod load;
mod plugin;
mod reporter;
mod rollout;
mod status_writer;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::{Instrument, error_span, warn};
use trimtab_client::LogDedup;
use trimtab_core::text::one_line;

use self::plugin::supervise;
use crate::catalog::Definition;
use crate::manager::Manager;

/// Keeps one supervisor for each name in the catalog, for as long as the host runs.
pub async fn supervise_all(manager: Arc<Manager>) {
    let mut catalog = manager.catalog.subscribe();
    let mut supervised: BTreeMap<String, watch::Sender<Option<Definition>>> = BTreeMap::new();
    let mut tasks = JoinSet::new();
    let dedup = LogDedup::default();
    loop {
        let mut winners: BTreeMap<String, Definition> = BTreeMap::new();
        for ((name, origin), definition) in &catalog.borrow_and_update().definitions {
            let winner = &winners.entry(name.clone()).or_insert_with(|| definition.clone()).origin;
            if winner != origin && dedup.is_new(format!("{name} {origin}")) {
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
            let manager = manager.clone();
            tasks.spawn(async move {
                supervise(&manager, &name, definitions).instrument(span).await;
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
