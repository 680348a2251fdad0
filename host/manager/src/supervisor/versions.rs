//! Which version of a plugin is to run: the one that the spec names, or the last good one.

use std::sync::Arc;

use super::load::{LoadFailure, Loaded};
use crate::spec::{History, Rejection};
use crate::version::PluginVersion;

/// The versions of one plugin that are in memory.
#[derive(Default)]
pub(super) struct Versions {
    /// Loaded, and waiting for its kinds to sync while `current` goes on.
    pub next: Option<Arc<PluginVersion>>,
    pub current: Option<Arc<PluginVersion>>,
    /// What `current` gives way to if it fails where this one does not.
    pub previous: Option<Arc<PluginVersion>>,
    pub candidate: Option<Result<Arc<PluginVersion>, LoadFailure>>,
    /// Why `current` is not what the spec names, if that is so.
    pub error: Option<RolloutError>,
    /// Why the service account may not run `current`, if that is so.
    pub denial: Option<String>,
    pub history: History,
}

/// Why the version that the spec names is not running.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum RolloutError {
    LoadFailed(String),
    /// Its account's rights cannot be reviewed until this kind is served.
    MissingKind(String),
    RolledBack(String),
}

impl Versions {
    pub fn all(&self) -> impl Iterator<Item = &Arc<PluginVersion>> {
        self.next.iter().chain(&self.current).chain(&self.previous).chain(self.candidate.iter().flatten())
    }

    /// Takes in a round of loading.
    pub fn take_in(&mut self, Loaded { wanted, candidate, fallback, denied, .. }: Loaded) {
        let denial = |version: &Arc<PluginVersion>| {
            denied.iter().find(|(other, _)| Arc::ptr_eq(version, other)).map(|(_, cause)| cause.to_string())
        };
        self.denial = self.current.as_ref().and_then(denial);
        self.previous = self.previous.take().filter(|version| denial(version).is_none()).or(fallback);
        self.candidate = candidate;
        (self.next, self.error) = match (wanted, &self.history.rejected) {
            (Err(cause), _) if cause.is_missing_kind() => (None, Some(RolloutError::MissingKind(cause.to_string()))),
            (Err(cause), _) => (None, Some(RolloutError::LoadFailed(cause.to_string()))),
            // With nothing to fall back on, a version that fails on some keys beats none at all.
            (Ok(version), Some(rejected))
                if rejected.release.is(&version.release) && (self.current.is_some() || self.previous.is_some()) =>
            {
                (None, Some(RolloutError::RolledBack(rejected.cause.clone())))
            }
            (Ok(version), _) => {
                self.history.rejected = None;
                (
                    Some(version)
                        .filter(|version| !self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, version))),
                    None,
                )
            }
        };
        if self.current.is_none() && self.next.is_none() {
            self.current = self.previous.take();
        }
    }

    /// Makes `next` the current version. The one that it replaces is kept if it is the last good one.
    pub fn promote(&mut self) {
        let Some(next) = self.next.take() else { return };
        let is_good = |version: &Arc<PluginVersion>| {
            self.history.last_good.as_ref().is_some_and(|good| good.is(&version.release))
        };
        let replaced = self.current.replace(next.clone());
        self.previous.take_if(|previous| Arc::ptr_eq(previous, &next));
        if replaced.as_ref().is_some_and(|replaced| is_good(replaced) || self.previous.is_none()) {
            self.previous = replaced;
        }
        self.denial = None;
    }

    /// The current version has had all of its keys.
    pub fn approve(&mut self) {
        self.history.last_good = self.current.as_ref().map(|version| version.release.clone());
    }

    /// The current version failed where its predecessor did not.
    pub fn roll_back(&mut self, cause: String) {
        let Some(failed) = self.previous.take().and_then(|previous| self.current.replace(previous)) else { return };
        self.history.rejected = Some(Rejection { release: failed.release.clone(), cause: cause.clone() });
        if self.next.is_none() && self.error.is_none() {
            self.error = Some(RolloutError::RolledBack(cause));
        }
        self.approve();
    }
}
