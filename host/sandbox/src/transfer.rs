//! Limits on what a guest hands to the host.

use trimtab_core::api::{Effect, Limits, Plan};

use crate::bindings::wit;
use crate::fault::{Fault, FaultKind};

const MORE_OUTPUT: &str =
    "plan less at once, or raise limits.memoryMiB, which above 256 makes this limit an eighth of itself";

/// The most that wasmtime may copy out of the guest at once. Lists can point at the same bytes
/// many times, so this is checked while copying; the exact limits are checked afterwards.
pub(crate) fn transfer_limit(limits: &Limits) -> usize {
    let room_for_logs_and_queries = 1 << 20;
    let records = limits.actions.saturating_mul(size_of::<wit::Action>());
    limits.output_bytes.saturating_add(records).saturating_add(room_for_logs_and_queries)
}

/// The fault, if this error means that the [`transfer_limit`] was passed.
pub(crate) fn transfer_fault(error: &wasmtime::Error, limits: &Limits) -> Option<Fault> {
    // wasmtime does not export this error's type.
    let exhausted = error.root_cause().to_string().contains("fuel allocated for hostcalls");
    exhausted.then(|| {
        let Limits { output_bytes, actions, .. } = limits;
        let message = format!(
            "the plugin handed over more than its output limit of {output_bytes} bytes and {actions} actions; \
             {MORE_OUTPUT}"
        );
        Fault::new(FaultKind::Output, message)
    })
}

pub(crate) fn check_bytes(bytes: usize, limits: &Limits) -> Result<(), Fault> {
    if bytes > limits.output_bytes {
        let limit = limits.output_bytes;
        let message =
            format!("the plugin returned {bytes} bytes, over its output limit of {limit} bytes; {MORE_OUTPUT}");
        return Err(Fault::new(FaultKind::Output, message));
    }
    Ok(())
}

pub(crate) fn check_plan(plan: &Plan, limits: &Limits) -> Result<(), Fault> {
    if plan.actions.len() > limits.actions {
        let message = format!(
            "the plan has {} actions, over the limit of {} actions; plan fewer at once, or raise limits.actions",
            plan.actions.len(),
            limits.actions
        );
        return Err(Fault::new(FaultKind::Actions, message));
    }
    for action in &plan.actions {
        if let Effect::Remember(memo) = &action.effect
            && memo.len() > limits.memo_bytes
        {
            let message = format!(
                "the memo has {} bytes, over the memo limit of {} bytes; keep that state in an object",
                memo.len(),
                limits.memo_bytes
            );
            return Err(Fault::new(FaultKind::Memo, message));
        }
    }
    check_bytes(plan.output_bytes(), limits)
}

pub(crate) fn object_bytes(object: &wit::ObjectRef) -> usize {
    kind_bytes(&object.kind) + optional(&object.key.namespace) + object.key.name.len()
}

/// Counts the lists' entries too, since empty ones also take room.
pub(crate) fn query_bytes(kind: &wit::ResourceKind, query: &wit::Query) -> usize {
    let requirement = |requirement: &wit::Requirement| {
        let values: usize = requirement.values.iter().map(|value| size_of::<String>() + value.len()).sum();
        size_of::<wit::Requirement>() + requirement.key.len() + values
    };
    // Each step of a field's path becomes a string of its own.
    let steps: usize = query.fields.iter().map(|field| field.key.matches(['.', '[']).count()).sum();
    kind_bytes(kind)
        + 64 * steps
        + optional(&query.namespace)
        + query.labels.iter().chain(&query.fields).map(requirement).sum::<usize>()
}

fn kind_bytes(kind: &wit::ResourceKind) -> usize {
    kind.api_version.len() + kind.kind.len()
}

fn optional(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}
