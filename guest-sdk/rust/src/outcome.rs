//! How the previous plan went.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Result, Verb};

/// How one action of the key's previous plan went.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// The action's place in its plan.
    pub index: u32,
    /// What [`Step::id`](crate::Step::id) gave it.
    pub id: Option<String>,
    /// What became of it.
    pub state: State,
    /// Of a request; `Get` for a confirm.
    pub verb: Option<Verb>,
    /// Of the request's object.
    pub api_version: Option<String>,
    /// Of the request's object.
    pub kind: Option<String>,
    /// Of the request's object.
    pub namespace: Option<String>,
    /// Of the request's object, also where the host chose it.
    pub name: Option<String>,
    /// Of the request.
    pub subresource: Option<String>,
    /// Why it failed or was tolerated.
    #[serde(rename = "status")]
    pub refusal: Option<Refusal>,
    object: Option<Box<RawValue>>,
}

impl Outcome {
    /// The answer to a successful request with an id: whole for a get or a create, else the declared fields.
    pub fn object<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>> {
        Ok(self.object.as_ref().map(|json| serde_json::from_str(json.get())).transpose()?)
    }
}

/// What became of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// It took effect, or had nothing to change.
    Succeeded,
    /// It was refused in a way that the plan expected.
    Tolerated,
    /// It was refused, or its result is unknown.
    Failed,
    /// It was not tried, because of an earlier action.
    Skipped,
}

/// The API server's Status, or one that the host made.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Refusal {
    /// The HTTP status code; 0 if no answer came.
    pub code: u16,
    /// For example `Forbidden`.
    pub reason: String,
    /// A sentence for people.
    pub message: String,
    /// The Status's `details`, with its causes.
    pub details: Option<Box<RawValue>>,
}

impl Refusal {
    /// Whether the API server objected to this very request, as admission and validation do, so that repeating it
    /// is unlikely to help. A conflict, a missing object, overload and a server's fault are no denials.
    pub fn is_denial(&self) -> bool {
        (400..500).contains(&self.code) && !matches!(self.code, 401 | 404 | 408 | 409 | 410 | 429)
    }
}
