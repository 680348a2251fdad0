//! Problems that last: reported once, not on every attempt.

use tracing::{info, warn};
use trimtab_core::names::Kind;

use crate::hub::{Hub, lock};
use crate::logging::one_line;

/// Logs a problem when it is not the one from the last time.
#[derive(Default)]
pub struct Trouble(Option<String>);

impl Trouble {
    /// Notes the problem as it is now.
    pub fn report(&mut self, message: &str) {
        if self.0.replace(message.to_owned()).as_deref() != Some(message) {
            warn!("{}", one_line(message));
        }
    }

    /// Notes that it has passed. Returns whether there was one.
    pub fn clear(&mut self) -> bool {
        self.0.take().is_some()
    }
}

/// Why a kind has no feed, for the log and for the status of the plugins that wait for it.
pub struct KindTrouble<'a> {
    hub: &'a Hub,
    kind: &'a Kind,
    trouble: Trouble,
}

impl<'a> KindTrouble<'a> {
    pub fn new(hub: &'a Hub, kind: &'a Kind) -> Self {
        Self { hub, kind, trouble: Trouble::default() }
    }

    pub fn report(&mut self, message: &str) {
        self.trouble.report(message);
        lock(&self.hub.troubles).insert(self.kind.clone(), message.to_owned());
    }

    pub fn clear(&mut self) {
        if self.withdraw() {
            info!("{} can be read now", self.kind);
        }
    }

    fn withdraw(&mut self) -> bool {
        self.trouble.0.take().inspect(|_| drop(lock(&self.hub.troubles).remove(self.kind))).is_some()
    }
}

impl Drop for KindTrouble<'_> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
