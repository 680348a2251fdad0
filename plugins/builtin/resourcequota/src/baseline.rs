//! When a figure in `status.used` may be written.
//!
//! Admission raises a figure before the object is stored, and the cache shows the object later still. So a count that
//! is below the figure may only be early, and writing it would let the quota be exceeded. What a figure held some time
//! ago has been stored by now or never will be, and a sync proves that the cache shows it. Whatever admission has
//! added since then is left in place.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::resources::read;

/// How long the API server is given to store an object that it has admitted.
pub const SETTLING: Duration = Duration::from_secs(2);

/// A figure that holds no reservation younger than `since`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// Absent until the name has its first figure.
    used: Option<String>,
    /// In milliseconds.
    since: i64,
    proof: Proof,
}

/// Whether the cache is known to show all that the baseline stands for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Proof {
    Missing,
    Asked,
    Given,
}

/// What to do about one name.
pub enum Next {
    Keep,
    Wait(Duration),
    Sync,
    /// The figure, and the baseline that holds once it is written.
    Write(Quantity, Baseline),
}

impl Baseline {
    /// The earlier baseline if it still says something about the figure, or else one that begins now.
    pub fn resume(earlier: Option<&Self>, used: Option<Quantity>, now: Time) -> Self {
        // If someone else has lowered the figure, new reservations can no longer be told from old ones.
        let holds = |earlier: &&Self| {
            earlier.used.is_some() == used.is_some() && earlier.figure() <= used && earlier.since <= now.unix_ms()
        };
        earlier.filter(holds).cloned().unwrap_or_else(|| Self::new(used, now))
    }

    /// Takes in whether the previous plan synced the name's kind.
    pub fn note_sync(&mut self, has_succeeded: bool) {
        if self.proof == Proof::Asked {
            self.proof = if has_succeeded { Proof::Given } else { Proof::Missing };
        }
    }

    /// Decides, and becomes the baseline that holds for as long as no figure is written.
    pub fn advance(&mut self, count: Quantity, used: Option<Quantity>, now: Time) -> Next {
        let write = |figure: Quantity, since: Time| Next::Write(figure, Self::new(Some(figure), since));
        let Some((used, settled)) = used.zip(self.figure()) else {
            // Admission reserves nothing under a name without a figure, so there is nothing to wait for.
            return if self.proof == Proof::Given { write(count, now) } else { self.ask() };
        };
        let since = Time::from_unix_ms(self.since);
        let unchanged_since = if used > settled { now } else { since };
        if count >= settled {
            // A sync could free nothing: all that the cache lacks was reserved after the baseline.
            *self = Self::new(Some(used), unchanged_since);
            return match count.cmp(&used) {
                Ordering::Greater => write(count, now),
                Ordering::Equal => Next::Keep,
                Ordering::Less => Next::Wait(SETTLING),
            };
        }
        if self.proof == Proof::Given {
            write(count + (used - settled), unchanged_since)
        } else if now < since + SETTLING {
            Next::Wait((since + SETTLING).since(now))
        } else {
            self.ask()
        }
    }

    fn new(used: Option<Quantity>, since: Time) -> Self {
        Self { used: used.map(|used| used.to_string()), since: since.unix_ms(), proof: Proof::Missing }
    }

    fn figure(&self) -> Option<Quantity> {
        self.used.as_deref().map(read)
    }

    fn ask(&mut self) -> Next {
        self.proof = Proof::Asked;
        Next::Sync
    }
}
