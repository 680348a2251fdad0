//! The one place that refuses a plan.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::actions::check_actions;
use super::deletion_budget::DeletionBudget;
use super::denial::{Denial, DiscoveryError};
use super::request::permissions;
use super::validated::ValidatedPlan;
use crate::api::{Effect, Kind, Plan, Request, Verb};
use crate::reconcile::{ResolvedPlugin, Snapshot, weight};

/// What a plan is held against, besides its snapshot. By default there is no cluster, and the budgets are full.
#[derive(Default)]
pub struct Constraints<'a> {
    /// For each of the plan's [`written_kinds`], whether it has namespaces.
    pub discovery: HashMap<Kind, Result<bool, DiscoveryError>>,
    /// The room that the reads of the plugin's other keys take, in bytes.
    pub other_reads: usize,
    /// The plugin's budget, from which a valid plan's deletions are taken, and the time.
    pub deletions: Option<(&'a Mutex<DeletionBudget>, Instant)>,
}

/// The kinds that a plan writes to, each once. Those that the plugin may not write are refused without being looked up.
pub fn written_kinds<'p>(plan: &'p Plan, plugin: &ResolvedPlugin) -> impl Iterator<Item = &'p Kind> + use<'p> {
    let writes = plan.actions.iter().filter_map(|action| match &action.effect {
        Effect::Request(request) if request.verb != Verb::Get => Some(request),
        _ => None,
    });
    let is_asked = |request: &&Request| {
        let (kind, part) = (&request.object.kind, request.subresource.as_deref());
        permissions(request.verb, part).iter().all(|verb| plugin.asks_for(kind, part, *verb))
    };
    writes.filter(is_asked).map(|request| &request.object.kind).collect::<BTreeSet<_>>().into_iter()
}

/// Checks the whole plan before any of it runs.
pub fn validate(plan: Plan, snapshot: &mut Snapshot, constraints: &Constraints) -> Result<ValidatedPlan, Denial> {
    let plan = check_actions(plan, snapshot)?;
    let limits = &snapshot.plugin.limits;
    // Without a subscription, nothing would wake the key.
    if constraints.other_reads + weight(&snapshot.reads) > limits.retained_bytes / 2 {
        return Err(Denial::Reads);
    }
    for object in plan.written() {
        if let Some(namespaced) = constraints.discovery.get(&object.kind) {
            object.check_scope(namespaced.clone()?)?;
        }
    }
    match constraints.deletions {
        Some((budget, now)) => {
            budget.lock().unwrap_or_else(PoisonError::into_inner).take(plan.deletions(), limits.deletions_per_hour, now)
        }
        None => DeletionBudget::check(plan.deletions(), limits.deletions_per_hour, limits.deletions_per_hour),
    }?;
    Ok(plan)
}
