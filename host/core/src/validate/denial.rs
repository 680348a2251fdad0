//! Every reason for which a plan is refused.

use crate::api::{InvalidName, InvalidUrl, Kind, ManifestFlaw, Permission, ReadError, Verb, WrongScope};
use crate::json::FieldPath;
use crate::text::clip;

/// Why no action of a plan is run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Denial {
    #[error("action {index} ({summary}) is refused: {}", clip(&.cause.to_string(), 1024))]
    Action { index: usize, summary: String, cause: Box<InvalidAction> },
    #[error("the reads of all of the plugin's keys pass their half of limits.retainedMiB; read less, or raise that")]
    Reads,
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error(transparent)]
    Scope(#[from] WrongScope),
    #[error(
        "it deletes {count} objects, and the deletion budget has {left} of {per_hour} left; \
         if that is intended, raise limits.deletionsPerHour"
    )]
    Deletions { count: usize, left: usize, per_hour: usize },
}

impl Denial {
    /// Whether it follows from the plan and its snapshot alone, so that it can count against a version of the plugin.
    pub fn is_reproducible(&self) -> bool {
        matches!(self, Self::Action { .. } | Self::Reads)
    }
}

/// Why a kind has no URL.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum DiscoveryError {
    #[error("the API server has no kind {0}; install its CRD, or correct the name")]
    Unknown(Kind),
    #[error("cannot look up {0}: {1}")]
    Failed(Kind, String),
}

/// What is wrong with one action.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidAction {
    #[error("it comes after action {0}, which is not an earlier one")]
    AfterLaterAction(usize),
    #[error("its id is longer than {0} bytes")]
    LongId(usize),
    #[error("this host does not know that extension; upgrade Trimtab")]
    UnknownExtension,
    #[error("its argument is not valid: {0}")]
    MalformedArgument(String),
    #[error("its argument may have {entries} entries in its lists, and {bytes} bytes of parameters")]
    LongArgument { entries: usize, bytes: usize },
    #[error(transparent)]
    Fields(#[from] ManifestFlaw),
    #[error("a field selector would reveal more than metadata; ask for list on this very kind")]
    WildcardFieldSelector,
    #[error("a query cannot watch; list the kind under `reads`")]
    WatchInQuery,
    #[error("the snapshot does not show that Namespace as being deleted; read it first, and act only if it is")]
    NotTerminating,
    #[error("the manifest does not ask for that key; add it to `signingKeys`")]
    KeyNotAsked,
    #[error(transparent)]
    Url(#[from] InvalidUrl),
    #[error(
        "the manifest does not ask for that method and URL, or the grant does not give it to this key; add it to `http`"
    )]
    HttpNotAsked,
    #[error("it may have {count} headers, of {bytes} bytes in all")]
    ManyHeaders { count: usize, bytes: usize },
    #[error("the name or the value of the header {0:?} is not valid")]
    MalformedHeader(String),
    #[error("only the host may set the header {0:?}; leave it out")]
    ReservedHeader(String),
    #[error("the manifest does not declare that metric; add it to `metrics`")]
    MetricNotAsked,
    #[error("it needs exactly the labels {names:?}, each of up to {bytes} bytes")]
    MetricLabels { names: Vec<String>, bytes: usize },
    #[error("a counter cannot shrink; use a gauge")]
    ShrinkingCounter,

    #[error("the manifest does not ask for {verb} on {on}; add it to `writes`")]
    NotAsked { verb: Permission, on: String },
    #[error("the grant does not give {verb} on {on} in {}", .namespace.as_deref().unwrap_or("the cluster"))]
    NotGranted { verb: Permission, on: String, namespace: Option<String> },
    #[error("without patch on the object, a write to status may hold nothing but status")]
    BeyondStatus,
    #[error(transparent)]
    Read(#[from] ReadError),

    #[error("the object is not in the snapshot; read it first, and act only if it is there")]
    Unseen,
    #[error("the plugin sees only part of the object; read the kind whole, or use a patch")]
    ReplacesUnseen,
    #[error("it overwrites the object, which the plugin does not see whole")]
    OverwritesObject,
    #[error("it overwrites {0}, which the plugin does not see whole; declare that field, or use apply")]
    OverwritesField(FieldPath),

    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error("it has neither a name nor metadata.generateName")]
    Nameless,
    #[error("its body has {claimed} at {pointer}, but the request is for {expected:?}")]
    OtherObject { pointer: &'static str, claimed: String, expected: String },

    #[error("its options have {bytes} bytes, over the limit of {limit}")]
    LongOptions { bytes: usize, limit: usize },
    #[error("its options are not valid: {0}")]
    MalformedOptions(String),
    #[error("it tolerates more than {0} codes and reasons")]
    ManyTolerated(usize),
    #[error("one of its options does not go with {}", .0.name())]
    MisplacedOption(Verb),

    #[error("{} takes no body", .0.name())]
    NeedlessBody(Verb),
    #[error("its body has {bytes} bytes, and the API server takes {limit}")]
    LongBody { bytes: usize, limit: usize },
    #[error("its body has over {0} values, too many to parse in its memory; raise limits.memoryMiB")]
    ManyValues(usize),
    #[error("its body is not valid JSON: {0}")]
    MalformedBody(String),
    #[error("its body and the body's metadata must be JSON objects")]
    NotAnObject,
    #[error("its body has metadata.managedFields, which plugins never see; leave it out")]
    ManagedFields,
    #[error("a JSON patch must be a list of operations")]
    NotAList,
    #[error("each operation of a JSON patch needs a path that starts with '/'")]
    MalformedPointer,
    #[error("a path of its JSON patch has more than {0} steps")]
    LongPointer(usize),
}
