//! The seam between a snapshot and whatever runs a guest.

use crate::names::{Key, Kind, ObjectRef};
use crate::query::Query;

/// Everything that a reconcile can know: the WIT's `snapshot` interface, objects as JSON.
pub trait Inputs: Send + 'static {
    /// The running controller's name.
    fn controller(&self) -> &str;
    /// The key to reconcile.
    fn key(&self) -> &Key;
    /// The object at that key.
    fn target(&mut self) -> Option<String>;
    /// One object, or why it may not be read.
    fn get(&mut self, object: ObjectRef) -> Result<Option<String>, String>;
    /// The matching objects, or why they may not be read.
    fn select(&mut self, kind: Kind, query: Query) -> Result<Vec<String>, String>;
    /// The frozen time, in milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;
    /// The source of all of this reconcile's randomness.
    fn seed(&self) -> [u8; 32];
    /// The operator's configuration.
    fn config(&self) -> &str;
    /// What the key last remembered.
    fn memo(&self) -> &[u8];
    /// How the key's previous plan went.
    fn outcomes(&self) -> Vec<String>;
}
