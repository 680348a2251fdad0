//! The seam between a snapshot and whatever runs a guest.

use super::names::{Key, Kind, ObjectRef, WrongScope};
use super::query::{InvalidQuery, Query};

/// Why a read gets no answer. Unknown is never taken for absent.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReadError {
    #[error("the manifest does not declare {0}; add it to `reads`")]
    Undeclared(Kind),
    #[error("the grant does not give watch on {0} in the namespace {1:?}")]
    NotGranted(Kind, String),
    #[error("{0} cannot be read now, since it is not served, is still being listed, or its watch fails")]
    Unreadable(Kind),
    #[error(transparent)]
    Scope(#[from] WrongScope),
    #[error(transparent)]
    Query(#[from] InvalidQuery),
    #[error("the reads of one reconcile may hold {0} names and values in all")]
    TooMany(usize),
}

/// Everything that a reconcile can know: the WIT's `snapshot` interface, objects as JSON.
pub trait Inputs: Send + 'static {
    /// The running controller's name.
    fn controller(&self) -> &str;
    /// The key to reconcile.
    fn key(&self) -> &Key;
    /// The object at that key.
    fn target(&mut self) -> Option<String>;
    /// One object, or why it may not be read.
    fn get(&mut self, object: ObjectRef) -> Result<Option<String>, ReadError>;
    /// The matching objects, or why they may not be read.
    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, ReadError>;
    /// The frozen time, in milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;
    /// The same moment on a clock that is never set, in milliseconds.
    fn monotonic_ms(&self) -> u64;
    /// The source of all of this reconcile's randomness.
    fn seed(&self) -> [u8; 32];
    /// The operator's configuration.
    fn config(&self) -> &str;
    /// What the key last remembered.
    fn memo(&self) -> &[u8];
    /// How the key's previous plan went.
    fn outcomes(&self) -> Vec<String>;
}
