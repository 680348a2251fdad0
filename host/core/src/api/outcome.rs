//! How an action went, as the key's next reconcile reads it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::plan::Verb;

/// How one action of the key's previous plan went.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The action's place in its plan.
    pub index: u32,
    /// The id that the plan gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What became of it.
    pub state: OutcomeState,
    /// Of a request; `get` for a confirm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verb: Option<Verb>,
    /// Of the request's object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// Of the request's object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Of the request's object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Of the request's object, also where the host chose it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Of the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// Why it failed or was tolerated: the API server's whole Status, or one that the host made.
    /// It always has `code` (0 if no answer came), `reason` and `message`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Value>,
    /// The answer to a successful request with an id: whole for `get` and `create`, otherwise the
    /// fields that the plugin sees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub object: Option<Box<RawValue>>,
}

/// What became of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "State")]
pub enum OutcomeState {
    /// It took effect, or had nothing to change.
    Succeeded,
    /// It was refused in a way that its options expect.
    Tolerated,
    /// It was refused, or its result is unknown.
    Failed,
    /// It was not tried, because of an earlier action.
    Skipped,
}
