//! What a step does to a Pod, in place of a scheduler, a kubelet or a user.

use serde::Serialize;
use serde_json::Value;

/// Longer than any back-off.
const LONG_AGO: u32 = 3600;

/// Changes to a Pod, made in this order: an edit, a binding, one write of its status, a deletion.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Act {
    pub(super) edit: Option<Value>,
    pub(super) node: Option<String>,
    pub(super) phase: Option<Phase>,
    pub(super) ready: Option<bool>,
    pub(super) restarts: Option<u32>,
    pub(super) status: Option<Value>,
    pub(super) ago: Option<u32>,
    pub(super) ranks: bool,
    pub(super) deletion: Option<Deletion>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(super) enum Phase {
    Running,
    Exited(i32),
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(super) enum Deletion {
    Graceful,
    Immediate,
    Eviction,
}

/// Binds the Pod to a Node, and leaves it Pending.
pub fn bind(node: &str) -> Act {
    Act::default().on(node)
}

/// Binds the Pod if need be, and makes it Running and Ready with an IPv4 and an IPv6 address.
pub fn start() -> Act {
    Act { phase: Some(Phase::Running), ..ready() }.on("a1")
}

/// Sets the condition Ready to True.
pub fn ready() -> Act {
    Act { ready: Some(true), ..Act::default() }
}

/// Sets the condition Ready to False.
pub fn unready() -> Act {
    Act::default().unready()
}

/// Makes the Pod Succeeded, as of an hour ago unless [`Act::ago`] says otherwise.
pub fn succeed() -> Act {
    fail(0)
}

/// Makes the Pod Failed with this exit code in every container, as of an hour ago, so that no back-off is left.
pub fn fail(exit_code: i32) -> Act {
    Act { phase: Some(Phase::Exited(exit_code)), ..unready() }.ago(LONG_AGO)
}

/// Sets every container's restart count.
pub fn restarts(count: u32) -> Act {
    Act::default().restarts(count)
}

/// Patches the Pod's status strategically, so conditions merge by type.
pub fn status(status: Value) -> Act {
    Act::default().status(status)
}

/// Merge-patches the Pod, as to change its labels.
pub fn edit(patch: Value) -> Act {
    Act::default().edit(patch)
}

/// Deletes the Pod gracefully. If it has a node and has not finished, it stays terminating.
pub fn delete() -> Act {
    Act::default().then_delete()
}

/// Deletes the Pod with no grace period, as a kubelet does in the end. Finalizers still hold it.
pub fn remove() -> Act {
    Act::default().then_remove()
}

/// Evicts one Pod, just after a quiet point. The step is refused if a budget in the namespace allows no disruption.
pub fn evict() -> Act {
    Act { deletion: Some(Deletion::Eviction), ..Act::default() }
}

impl Act {
    /// Binds the Pod to this Node, unless it has one or is pinned to another.
    pub fn on(self, node: &str) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// Sets the condition Ready to False.
    pub fn unready(self) -> Self {
        Self { ready: Some(false), ..self }
    }

    /// Back-dates the times in the status that is written. Both sides get the same instant.
    pub fn ago(self, seconds: u32) -> Self {
        Self { ago: Some(seconds), ..self }
    }

    /// Sets every container's restart count.
    pub fn restarts(self, count: u32) -> Self {
        Self { restarts: Some(count), ..self }
    }

    /// Merges this into the status that is written. Conditions are added; other lists replace.
    pub fn status(self, status: Value) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Merge-patches the Pod first.
    pub fn edit(self, patch: Value) -> Self {
        Self { edit: Some(patch), ..self }
    }

    /// Rules out ties in the order of removal: a Job's Pod gets a restart count that no other has, and any other
    /// Pod such a deletion cost.
    pub fn ranked(self) -> Self {
        Self { ranks: true, ..self }
    }

    /// Ends with a [`delete`].
    pub fn then_delete(self) -> Self {
        Self { deletion: Some(Deletion::Graceful), ..self }
    }

    /// Ends with a [`remove`].
    pub fn then_remove(self) -> Self {
        Self { deletion: Some(Deletion::Immediate), ..self }
    }
}
