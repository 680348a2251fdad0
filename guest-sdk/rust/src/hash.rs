//! A short text that stands for a value.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::Result;

/// The SHA-256 of a value's JSON with sorted members, in hexadecimal. Put it into a Pod template's annotations to have
/// a change of the value start a rollout. A label takes only 63 of its 64 characters.
pub fn content_hash(value: &impl Serialize) -> Result<String> {
    let mut value = serde_json::to_value(value)?;
    value.sort_all_objects();
    Ok(Sha256::digest(value.to_string()).iter().map(|byte| format!("{byte:02x}")).collect())
}
