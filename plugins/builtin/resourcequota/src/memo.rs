//! The baselines that a quota keeps from one run to the next. Losing one only begins its wait anew.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_sdk::{Outcome, State};

use crate::baseline::{Baseline, Next};

/// As many of the longest names as fit the memo. Any further ones take their turn afterwards.
const MOST_NAMES: usize = 280;

pub type Baselines = BTreeMap<String, Baseline>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Memo {
    baselines: Baselines,
    /// Those that take over if the plan's write succeeds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    if_written: Baselines,
}

impl Memo {
    /// What to remember of these decisions.
    pub fn of(mut decisions: Vec<(&str, Baseline, Next)>) -> Self {
        // Names with work in hand come first.
        decisions.sort_by_key(|(_, _, next)| matches!(next, Next::Keep));
        let mut memo = Self::default();
        for (name, baseline, next) in decisions.into_iter().take(MOST_NAMES) {
            memo.baselines.insert(name.to_owned(), baseline);
            if let Next::Write(_, written) = next {
                memo.if_written.insert(name.to_owned(), written);
            }
        }
        memo
    }

    /// The baselines that hold, given how the previous plan's write went.
    pub fn after(&self, write: Option<&Outcome>) -> Baselines {
        let mut baselines = self.baselines.clone();
        let refusal = write.and_then(|outcome| outcome.refusal.as_ref());
        let was_refused = refusal.is_some_and(|refusal| refusal.code == 409 || refusal.is_denial());
        if write.is_some_and(|outcome| outcome.state == State::Succeeded) {
            baselines.extend(self.if_written.clone());
        } else if !was_refused {
            // The write may have been stored or not, so neither baseline can be trusted.
            baselines.retain(|name, _| !self.if_written.contains_key(name));
        }
        baselines
    }
}
