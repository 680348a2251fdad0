//! The writes of the previous plan that failed.

use trimtab_sdk::prelude::*;
use trimtab_sdk::{Outcome, Refusal, State, Verb};

/// The codes of every usual refusal, for a request whose outcome the plugin reports itself, without a back-off.
pub const ANY_REFUSAL: [u16; 15] = [0, 400, 401, 403, 404, 405, 408, 409, 410, 422, 429, 500, 502, 503, 504];

/// The previous plan's failed writes to objects themselves. Those that only lost a race are left out.
pub struct Failures(Vec<Outcome>);

impl Failures {
    /// Reads them from the outcomes.
    pub fn previous(snapshot: &Snapshot) -> Result<Self> {
        let mut outcomes = snapshot.outcomes()?;
        outcomes.retain(|outcome| {
            let is_write = outcome.verb != Some(Verb::Get) && outcome.subresource.is_none();
            let is_race = outcome.refusal.as_ref().is_some_and(|refusal| matches!(refusal.code, 404 | 409));
            outcome.state == State::Failed && is_write && !is_race
        });
        Ok(Self(outcomes))
    }

    /// Whether no write failed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Why the write to the `T` of this name failed, if it did. A key writes in one namespace only.
    pub fn of<T: Object>(&self, name: &str) -> Option<&Refusal> {
        let is_it = |outcome: &&Outcome| {
            outcome.name.as_deref() == Some(name) && outcome.kind.as_deref() == Some(&*T::KIND.kind)
        };
        self.0.iter().find(is_it)?.refusal.as_ref()
    }

    /// Whether the write to this object was denied.
    pub fn is_denied<T: Object>(&self, object: &T) -> bool {
        self.of::<T>(object.name()).is_some_and(Refusal::is_denial)
    }
}
