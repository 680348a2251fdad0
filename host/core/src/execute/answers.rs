//! What a reply means to the action that asked for it.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::http::{ApiError, ResponseMeta};
use crate::api::{Kind, ObjectRef};
use crate::cache::Object;
use crate::json::{Cursor, FieldSet};
use crate::validate::Confirm;

/// Whether a live read confirms what was asked.
pub(super) fn confirmation(
    object: &ObjectRef,
    confirm: &Confirm,
    live: Result<String, ApiError>,
) -> Result<String, ApiError> {
    let live = match live {
        Ok(body) => ResponseMeta::of(&body),
        // A version that is no longer served gets a 404 too, which names no object.
        Err(refusal) if refusal.is_not_found(&object.key.name) && !matches!(confirm, Confirm::Live(_)) => {
            return Ok(String::new());
        }
        Err(refusal) => return Err(refusal),
    };
    let (reason, cause) = match confirm {
        Confirm::Absent => ("NotConfirmed", "exists"),
        // Routine: an object is often seen before its owner.
        Confirm::Gone(uid) if live.uid.as_ref().is_none_or(|live| live == uid) => ("Conflict", "exists"),
        Confirm::Live(uid) if live.uid.as_ref() != Some(uid) => ("NotConfirmed", "has been replaced by a namesake"),
        Confirm::Live(_) if live.is_deleting => ("NotConfirmed", "is being deleted"),
        Confirm::Gone(_) | Confirm::Live(_) => return Ok(String::new()),
    };
    Err(ApiError::new(409, reason, &format!("{object} {cause}")))
}

/// Refuses to empty a Namespace unless this live read shows that it is still the one that is being deleted.
pub fn confirm_terminating(namespace: &ObjectRef, uid: &str, live: &str) -> Result<(), ApiError> {
    match ResponseMeta::of(live) {
        live if live.is_deleting && live.uid.as_deref() == Some(uid) => Ok(()),
        _ => Err(ApiError::new(409, "Conflict", &format!("{namespace} has been replaced by a namesake"))),
    }
}

/// One page of a list, as the API server sends it.
#[derive(Deserialize)]
pub struct Page<'a> {
    #[serde(default)]
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
struct PageMeta {
    r#continue: Option<String>,
}

impl<'a> Page<'a> {
    /// Reads one. What is not a list must never pass for an empty one.
    pub fn parse(body: &'a str) -> Result<Self, ApiError> {
        serde_json::from_str(body).map_err(|_| ApiError::new(0, "NoAnswer", "the answer is not a list"))
    }

    /// What asks for the next page, if there is one.
    pub fn token(&self) -> Option<&str> {
        self.metadata.r#continue.as_deref().filter(|token| !token.is_empty())
    }

    /// How many objects it has.
    pub fn count(&self) -> usize {
        self.items.as_ref().map_or(0, Vec::len)
    }

    /// Its objects, pruned.
    pub fn objects(&self, fields: &FieldSet) -> Result<Vec<Object>, ApiError> {
        let unfit = |cause| ApiError::new(0, "NoAnswer", &format!("an object is unfit: {cause}"));
        self.items.iter().flatten().map(|item| Object::parse(item.get(), fields).map_err(unfit)).collect()
    }

    /// As a `list` action's outcome shows it.
    pub(super) fn shown(&self, kind: &Kind, fields: &FieldSet) -> Result<String, ApiError> {
        let items: Vec<_> = self.objects(fields)?.iter().map(|object| object.view(kind, fields)).collect();
        let token = self.token().map(|token| format!(r#","continue":{}"#, json!(token))).unwrap_or_default();
        Ok(format!(r#"{{"items":[{}]{token}}}"#, items.join(",")))
    }
}

/// A whole object as an outcome shows it.
pub(super) fn without_managed_fields(body: &str) -> String {
    let metadata = Cursor::new(body).member("metadata");
    let Some(metadata) = metadata.filter(|metadata| metadata.member("managedFields").is_some()) else {
        return body.to_owned();
    };
    let kept = object_of(metadata.members().filter(|(name, _)| *name != r#""managedFields""#));
    object_of(
        Cursor::new(body).members().map(|(name, value)| (name, if name == r#""metadata""# { &kept } else { value })),
    )
}

/// The names are in their quotes.
fn object_of<'a>(members: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let pieces = members.flat_map(|(name, value)| [",", name, ":", value]).skip(1);
    ["{"].into_iter().chain(pieces).chain(["}"]).collect()
}

/// The status in the answer to an HTTP request.
pub(super) fn http_status(answer: &str) -> u16 {
    #[derive(Deserialize)]
    struct Answer {
        status: u16,
    }
    serde_json::from_str(answer).map_or(0, |Answer { status }| status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_objects_own_managed_fields_are_left_out() {
        for (body, shown) in [
            (r#"{"metadata":{"managedFields":[{"a":"}"}]}}"#, r#"{"metadata":{}}"#),
            (
                r#"{ "kind": "A", "metadata": { "a": 1, "managedFields": [], "b": "\"" }, "managedFields": 2 }"#,
                r#"{"kind":"A","metadata":{"a":1,"b":"\""},"managedFields":2}"#,
            ),
            (r#"{"spec":{"metadata":{"managedFields":1}}}"#, r#"{"spec":{"metadata":{"managedFields":1}}}"#),
            (r#"{"metadata":["managedFields"]}"#, r#"{"metadata":["managedFields"]}"#),
            ("[1]", "[1]"),
        ] {
            assert_eq!(without_managed_fields(body), shown);
        }
    }
}
