//! Which version of a plugin is to run: the one that the spec names, or the last good one.

use std::sync::Arc;

use super::code::Code;
use super::load::Loaded;
use super::status::{History, Rejection};

/// The versions of one plugin that are in memory.
#[derive(Default)]
pub struct Versions {
    /// Loaded, and waiting for its kinds to sync while `current` goes on.
    pub next: Option<Arc<Code>>,
    pub current: Option<Arc<Code>>,
    /// What `current` gives way to if it fails where this one does not.
    pub previous: Option<Arc<Code>>,
    pub candidate: Option<Result<Arc<Code>, String>>,
    /// Why `current` is not what the spec names, if that is so.
    pub setback: Option<Setback>,
    /// Why the service account may not run `current`, if that is so.
    pub denial: Option<String>,
    pub history: History,
}

/// Why the version that the spec names is not running.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    LoadFailed(String),
    RolledBack(String),
}

impl Versions {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Code>> {
        self.next.iter().chain(&self.current).chain(&self.previous).chain(self.candidate.iter().flatten())
    }

    /// Takes in a round of loading.
    pub fn absorb(&mut self, Loaded { wanted, candidate, fallback, denied, .. }: Loaded) {
        let denial = |code: &Arc<Code>| {
            denied.iter().find(|(other, _)| Arc::ptr_eq(code, other)).map(|(_, cause)| cause.clone())
        };
        self.denial = self.current.as_ref().and_then(denial);
        self.previous = self.previous.take().filter(|code| denial(code).is_none()).or(fallback);
        self.candidate = candidate;
        (self.next, self.setback) = match (wanted, &self.history.rejected) {
            (Err(cause), _) => (None, Some(Setback::LoadFailed(cause))),
            // With nothing to fall back on, a version that fails on some keys beats none at all.
            (Ok(code), Some(rejected))
                if rejected.release.is(&code.release) && (self.current.is_some() || self.previous.is_some()) =>
            {
                (None, Some(Setback::RolledBack(rejected.cause.clone())))
            }
            (Ok(code), _) => {
                self.history.rejected = None;
                (
                    Some(code).filter(|code| !self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, code))),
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
        let is_good = |code: &Arc<Code>| self.history.last_good.as_ref().is_some_and(|good| good.is(&code.release));
        let replaced = self.current.replace(next.clone());
        self.previous.take_if(|previous| Arc::ptr_eq(previous, &next));
        if replaced.as_ref().is_some_and(|replaced| is_good(replaced) || self.previous.is_none()) {
            self.previous = replaced;
        }
        self.denial = None;
    }

    /// The current version has had all of its keys.
    pub fn approve(&mut self) {
        self.history.last_good = self.current.as_ref().map(|code| code.release.clone());
    }

    /// The current version failed where its predecessor did not.
    pub fn roll_back(&mut self, cause: String) {
        let Some(failed) = self.previous.take().and_then(|previous| self.current.replace(previous)) else { return };
        self.history.rejected = Some(Rejection { release: failed.release.clone(), cause: cause.clone() });
        if self.next.is_none() && self.setback.is_none() {
            self.setback = Some(Setback::RolledBack(cause));
        }
        self.approve();
    }
}
