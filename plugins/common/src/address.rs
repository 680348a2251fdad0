//! References that users wrote, which the API server hardly checks.

use trimtab_sdk::prelude::*;

/// Whether a request could name this object. The host refuses a whole plan for one that it could not.
pub fn is_addressable(object: &ObjectRef) -> bool {
    let is_word = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '.'))
    };
    let name = object.key.name.as_str();
    is_word(&object.kind.kind)
        && object.kind.api_version.splitn(2, '/').all(is_word)
        && !matches!(name, "" | "." | "..")
        && name.len() <= 253
        && !name.contains(|character: char| matches!(character, '/' | '%') || character.is_control())
}
