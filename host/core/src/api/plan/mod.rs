//! A plan as the guest returned it, not yet checked. `wit/reconciler.wit` gives its meaning.

mod display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::display::memo_to_value;
use super::names::ObjectRef;
use super::url_prefix::url_for_messages;
use crate::json::FieldPath;
use crate::text::clip;

/// A reconcile's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// What to do.
    pub actions: Vec<Action>,
    /// The plugin's judgement.
    pub verdict: Verdict,
    /// The key's new timer.
    pub requeue_after_ms: Option<u32>,
}

/// The plugin's judgement of a reconcile.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Verdict {
    /// Nothing more to do.
    #[default]
    Done,
    /// Run again after the back-off.
    Retry(String),
    /// Report, and do not retry.
    Terminal(String),
}

/// One step of a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// What it does.
    pub effect: Effect,
    /// Earlier actions that must succeed first.
    pub after: Vec<u32>,
    /// Keeps the outcome for the next reconcile.
    pub id: Option<String>,
}

/// What an action does.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A call to the API server.
    Request(Request),
    /// A live check that the object has this uid or, with none, is absent.
    Confirm(ObjectRef, Option<String>),
    /// A Kubernetes Event.
    Event(Event),
    /// The key's new memo.
    Remember(Vec<u8>),
    /// An [`Extension`](super::Extension): its name and argument.
    Extension(String, String),
}

/// One call to the API server.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// What it does.
    pub verb: Verb,
    /// To which object.
    pub object: ObjectRef,
    /// For example `status`.
    pub subresource: Option<String>,
    /// JSON, or empty.
    pub body: String,
    /// [`Options`] as JSON, or empty.
    pub options: String,
}

/// What a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the WIT specifies each")]
pub enum Verb {
    Get,
    Create,
    Replace,
    Apply,
    MergePatch,
    StrategicPatch,
    JsonPatch,
    Delete,
}

impl Verb {
    /// The name that the WIT uses.
    pub fn name(self) -> &'static str {
        match self {
            Verb::Get => "get",
            Verb::Create => "create",
            Verb::Replace => "replace",
            Verb::Apply => "apply",
            Verb::MergePatch => "merge-patch",
            Verb::StrategicPatch => "strategic-patch",
            Verb::JsonPatch => "json-patch",
            Verb::Delete => "delete",
        }
    }
}

/// A Kubernetes Event.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// With none, the target.
    pub about: Option<ObjectRef>,
    /// Type `Warning` instead of `Normal`.
    pub warning: bool,
    /// A word in UpperCamelCase.
    pub reason: String,
    /// A sentence for people.
    pub message: String,
}

/// The options of a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Options {
    /// For `apply`: take over fields that another manager holds.
    pub force: bool,
    /// Fail with 409 unless the object is still as in the snapshot.
    pub if_unchanged: bool,
    /// Refusals that count as success, but record neither event.
    pub tolerate: Vec<Tolerated>,
    /// For `delete`: overrides the object's grace period.
    pub grace_period_seconds: Option<u32>,
    /// For `delete`: what becomes of dependents.
    pub propagation_policy: Option<Propagation>,
    /// A Normal event about the target, recorded on success.
    pub on_success: Option<Notice>,
    /// A Warning event about the target, recorded on failure.
    pub on_failure: Option<Notice>,
    /// Runs the key again as soon as this has succeeded or been tolerated, unless another action has failed.
    pub wake: bool,
}

/// A refusal that a plugin expects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Tolerated {
    /// An HTTP status code, such as 404.
    Code(u16),
    /// The reason of the Status or of one of its causes, such as `NamespaceTerminating`.
    Reason(String),
}

/// What becomes of a deleted object's dependents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Propagation {
    /// They are deleted after it. The default.
    Background,
    /// They are deleted before it.
    Foreground,
    /// They stay.
    Orphan,
}

/// An event that depends on how a request went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Notice {
    /// A word in UpperCamelCase.
    pub reason: String,
    /// `{name}` stands for the object's name, and `{error}` for the API server's message.
    pub message: String,
    /// Record it about the request's object instead of the target.
    #[serde(default)]
    pub about_object: bool,
}

impl Plan {
    /// About how much room it takes, in bytes.
    pub fn size(&self) -> usize {
        self.output_bytes() + size_of_val(&self.actions[..])
    }

    /// The bytes of its texts and lists, which count against the output limit.
    pub fn output_bytes(&self) -> usize {
        let object = |ObjectRef { kind, key }: &ObjectRef| {
            kind.api_version.len() + kind.kind.len() + key.namespace.as_deref().map_or(0, str::len) + key.name.len()
        };
        let optional = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let effect = |effect: &Effect| match effect {
            Effect::Request(request) => {
                object(&request.object) + optional(&request.subresource) + request.body.len() + request.options.len()
            }
            Effect::Confirm(about, uid) => object(about) + optional(uid),
            Effect::Event(event) => event.about.as_ref().map_or(0, object) + event.reason.len() + event.message.len(),
            Effect::Remember(memo) => memo.len(),
            Effect::Extension(name, argument) => name.len() + argument.len(),
        };
        let action = |action: &Action| effect(&action.effect) + size_of_val(&action.after[..]) + optional(&action.id);
        let verdict = match &self.verdict {
            Verdict::Done => 0,
            Verdict::Retry(cause) | Verdict::Terminal(cause) => cause.len(),
        };
        verdict + self.actions.iter().map(action).sum::<usize>()
    }
}

fn member(argument: &str, name: &str) -> Option<String> {
    FieldPath::of_members([name]).values(argument).first().map(ToString::to_string)
}

impl Effect {
    /// Whether it could change something. An extension that is not known to change nothing could.
    pub fn is_write(&self) -> bool {
        const READS: [&str; 7] = ["list", "query", "review", "confirm-gone", "sync", "continue", "metric"];
        match self {
            Effect::Request(request) => request.verb != Verb::Get,
            Effect::Extension(_, argument) if self.is_http() => {
                // The parser takes a repeated member's last value.
                let argument = serde_json::from_str::<serde_json::Value>(argument).unwrap_or_default();
                !matches!(argument["method"].as_str(), Some("GET" | "HEAD"))
            }
            Effect::Extension(name, _) => !READS.contains(&name.as_str()),
            _ => false,
        }
    }

    /// Whether it is an HTTP request.
    pub fn is_http(&self) -> bool {
        matches!(self, Effect::Extension(name, _) if name == "http")
    }

    /// A few words for messages. They never hold a body, which may be a secret.
    pub fn summary(&self) -> String {
        let summary = match self {
            Effect::Request(Request { verb, object, subresource: None, .. }) => format!("{} {object}", verb.name()),
            Effect::Request(Request { verb, object, subresource: Some(part), .. }) => {
                format!("{} {part} of {object}", verb.name())
            }
            Effect::Confirm(object, _) => format!("confirm {object}"),
            Effect::Event(event) => format!("event {}", event.reason),
            Effect::Remember(memo) => format!("remember {} bytes", memo.len()),
            Effect::Extension(name, argument) => match &**name {
                "http" => {
                    let url = url_for_messages(&member(argument, "url").unwrap_or_default());
                    format!("http {} {url}", member(argument, "method").unwrap_or_default())
                }
                "metric" => format!("metric {}", member(argument, "name").unwrap_or_default()),
                _ => match member(argument, "kind") {
                    Some(kind) => format!("extension {name} {kind}"),
                    None => format!("extension {name}"),
                },
            },
        };
        clip(&summary, 400).to_owned()
    }
}
