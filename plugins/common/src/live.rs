//! Asking the API server in one run, and acting on its answer in the next, where a lagging cache would do harm.

use serde::de::DeserializeOwned;
use trimtab_sdk::State;
use trimtab_sdk::prelude::*;

/// The id of the action that [`is_fresh`] plans.
pub const SYNC: &str = "sync";
/// The id of the action that [`read`] plans.
pub const READ: &str = "read";

/// The answer to the previous plan's action with this id, if that succeeded.
pub fn answer<T: DeserializeOwned>(snapshot: &Snapshot, id: &str) -> Result<Option<T>> {
    snapshot.outcome(id)?.map_or(Ok(None), |outcome| outcome.object())
}

/// Whether the snapshot has just been proved to show every object of these kinds. If not, this plans the proof.
pub fn is_fresh(snapshot: &Snapshot, plan: &mut Plan, kinds: &[Kind], namespace: Option<&str>) -> Result<bool> {
    let is_proved = snapshot.outcome(SYNC)?.is_some_and(|outcome| outcome.state == State::Succeeded);
    if !is_proved {
        plan.sync(kinds, namespace).id(SYNC).wake();
    }
    Ok(is_proved)
}

/// The object as the API server has just shown it. If it has not, this plans the read.
pub fn read<T: Object + DeserializeOwned>(snapshot: &Snapshot, plan: &mut Plan, cached: &T) -> Result<Option<T>> {
    let live = answer(snapshot, READ)?;
    if live.is_none() {
        plan.get(cached).id(READ).wake();
    }
    Ok(live)
}
