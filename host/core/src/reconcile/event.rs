//! An Event that a reconcile wants recorded.

use super::snapshot::Snapshot;
use crate::api::ObjectRef;
use crate::text::clip;

/// Something that a plugin wants recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct EventRecord {
    /// The component that reports it.
    pub source: String,
    /// The object that it concerns.
    pub about: ObjectRef,
    /// That object's uid; empty if unknown.
    pub uid: String,
    /// Type `Warning` instead of `Normal`.
    pub warning: bool,
    /// A word in UpperCamelCase.
    pub reason: String,
    /// A sentence for people.
    pub message: String,
}

impl EventRecord {
    /// The host's own warning about the target, if there is one.
    pub fn of_host(snapshot: &Snapshot, reason: &str, message: &str) -> Option<Self> {
        Some(Self { source: "trimtab".to_owned(), ..Self::new(snapshot, None, true, reason, message)? })
    }

    /// Absent if it is to be about the target, and there is none.
    pub(crate) fn new(
        snapshot: &Snapshot,
        about: Option<ObjectRef>,
        warning: bool,
        reason: &str,
        message: &str,
    ) -> Option<Self> {
        let target = || {
            snapshot
                .target_object()
                .map(|(view, target)| ObjectRef { kind: view.kind().clone(), key: target.key().clone() })
        };
        // An Event is stored in the host's own cluster.
        let about = about.filter(|object| !object.kind.concerns_members()).or_else(target)?;
        let controller = snapshot.controller_spec();
        Some(Self {
            source: clip(controller.event_source.as_ref().unwrap_or(&controller.name), 128).to_owned(),
            uid: snapshot.seen(&about).map(|object| object.uid().into_owned()).unwrap_or_default(),
            about,
            warning,
            reason: clip(reason, 128).to_owned(),
            message: clip(message, 1024).to_owned(),
        })
    }
}
