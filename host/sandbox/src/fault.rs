//! Why a call gave no result.

/// Why a call gave no result. It fails that call alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// Which sort of failure it is.
    pub kind: FaultKind,
    /// The cause, with the guest's own words if it left any. Those may span lines.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// A trap, or the limit that a call ran into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// The guest panicked, threw, exited or broke the rules of the WIT.
    Trap,
    /// It ran or slept for too long.
    Time,
    /// It failed after being refused memory.
    Memory,
    /// It recursed too deeply.
    Stack,
    /// It made too many reads, or too large ones.
    Reads,
    /// It handed over too many bytes.
    Output,
    /// Its plan has too many actions.
    Actions,
    /// Its memo is too large.
    Memo,
}

impl FaultKind {
    /// One lower-case word, for metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Trap => "trap",
            Self::Time => "time",
            Self::Memory => "memory",
            Self::Stack => "stack",
            Self::Reads => "reads",
            Self::Output => "output",
            Self::Actions => "actions",
            Self::Memo => "memo",
        }
    }
}
