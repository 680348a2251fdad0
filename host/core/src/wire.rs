//! Requests as they leave for the API server, and its replies.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::check::Call;
use crate::names::ObjectRef;
use crate::plan::{Propagation, Tolerated, Verb};
use crate::projection::Projection;

/// One request, with every guard in its body.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    /// The action that it belongs to; hand it back with the reply.
    pub action: usize,
    /// What it does.
    pub verb: Verb,
    /// To which object.
    pub object: ObjectRef,
    /// For example `status`.
    pub subresource: Option<String>,
    /// JSON, or empty.
    pub body: Vec<u8>,
    /// Who the API server notes as the writer.
    pub field_manager: String,
    /// Whether an apply takes over the fields of others.
    pub force: bool,
    /// Whether the reply must hold more than the object's metadata.
    pub wants_object: bool,
}

/// What came of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The API server's status code and body.
    Answer(u16, String),
    /// No answer came, so it may or may not have taken effect.
    Lost(String),
    /// It never left the host.
    NotSent(String),
}

/// Why a request did not succeed.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// 0 if no answer came.
    pub code: u16,
    /// A Status with at least `code`, `reason` and `message`.
    pub status: Value,
    /// Whether it may have taken effect all the same.
    pub uncertain: bool,
}

/// The part of a successful reply that the host needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Receipt {
    pub resource_version: Option<String>,
    pub uid: Option<String>,
    pub deletion_timestamp: Option<String>,
    deletion_grace_period_seconds: Option<i64>,
    finalizers: Option<Vec<String>>,
}

impl Reply {
    /// The body of a success, or the refusal.
    pub fn into_result(self) -> Result<String, Refusal> {
        match self {
            Reply::Answer(200..=299, body) => Ok(body),
            Reply::Answer(code, body) => {
                let sent = serde_json::from_str::<Value>(&body).ok().filter(|status| status["message"].is_string());
                let mut refusal = Refusal::new(code, "", crate::names::clip(body.trim(), 1024));
                if let Some(mut status) = sent {
                    status["code"] = code.into();
                    status["reason"] = status["reason"].as_str().unwrap_or_default().into();
                    refusal.status = status;
                }
                Err(Refusal { uncertain: code >= 500 || code == 408, ..refusal })
            }
            Reply::Lost(cause) => Err(Refusal { uncertain: true, ..Refusal::new(0, "NoAnswer", &cause) }),
            Reply::NotSent(cause) => Err(Refusal::new(0, "NotSent", &cause)),
        }
    }
}

impl Refusal {
    /// A refusal in the host's own words.
    pub fn new(code: u16, reason: &str, message: &str) -> Self {
        Self { code, status: json!({"code": code, "reason": reason, "message": message}), uncertain: false }
    }

    /// The API server's words.
    pub fn message(&self) -> &str {
        self.status["message"].as_str().unwrap_or_default()
    }

    /// The Status's reason, such as `Conflict`.
    pub fn reason(&self) -> &str {
        self.status["reason"].as_str().unwrap_or_default()
    }

    /// The API server quotes a body that it cannot take, and refusals end up in logs and Events.
    pub(crate) fn without_secrets(self, object: &ObjectRef) -> Self {
        if !object.kind.holds_secrets() || !matches!(self.code, 400 | 422 | 500) {
            return self;
        }
        let message =
            format!("{object} was refused with {} {}; the details could quote its values", self.code, self.reason());
        Self { uncertain: self.uncertain, ..Self::new(self.code, self.reason(), &message) }
    }

    pub(crate) fn is_among(&self, tolerated: &[Tolerated]) -> bool {
        let causes = || self.status["details"]["causes"].as_array().into_iter().flatten();
        tolerated.iter().any(|tolerated| match tolerated {
            Tolerated::Code(code) => *code == self.code,
            Tolerated::Reason(reason) => reason == self.reason() || causes().any(|cause| cause["reason"] == **reason),
        })
    }
}

impl Receipt {
    pub fn of(body: &str) -> Self {
        #[derive(Deserialize)]
        struct Envelope {
            metadata: Receipt,
        }
        serde_json::from_str::<Envelope>(body).map(|envelope| envelope.metadata).unwrap_or_default()
    }

    pub fn version(&self) -> Option<u64> {
        self.resource_version.as_ref()?.parse().ok()
    }

    /// Lifting the last finalizer removes the object, and is answered with its old version.
    pub fn is_finalized(&self) -> bool {
        self.deletion_timestamp.is_some()
            && self.finalizers.as_ref().is_none_or(Vec::is_empty)
            && self.deletion_grace_period_seconds.unwrap_or(0) == 0
    }
}

impl Call {
    /// The body to send. `base` is the resourceVersion that the plan last knew of the object.
    pub fn guarded_body(&self, base: Option<u64>) -> Vec<u8> {
        let version = base.filter(|_| self.conditional).map(|version| version.to_string());
        let uid = self.seen.as_ref().map(|seen| seen.uid().into_owned()).filter(|uid| !uid.is_empty());
        let mut body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        match (self.verb, &mut body) {
            (Verb::Get, _) => return Vec::new(),
            (Verb::Delete, _) => {
                body = json!({
                    "apiVersion": "v1",
                    "kind": "DeleteOptions",
                    "preconditions": {"uid": uid, "resourceVersion": version},
                    "gracePeriodSeconds": self.options.grace_period_seconds,
                    "propagationPolicy": self.options.propagation_policy.unwrap_or(Propagation::Background),
                });
            }
            (_, Value::Array(operations)) => operations.extend(
                version.map(|version| json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version})),
            ),
            (verb, _) => {
                if matches!(verb, Verb::Create | Verb::Replace | Verb::Apply) {
                    self.fill_in_identity(&mut body);
                }
                if verb != Verb::Create {
                    self.add_preconditions(&mut body, uid, version);
                }
            }
        }
        // As Go does. The API server stores embedded JSON as it comes, and upstream compares such bytes.
        let escape = |text: String, c: char| {
            if text.contains(c) { text.replace(c, &format!("\\u{:04x}", u32::from(c))) } else { text }
        };
        ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(body.to_string(), escape).into_bytes()
    }

    fn fill_in_identity(&self, body: &mut Value) {
        let ObjectRef { kind, key } = &self.object;
        let is_status = self.subresource.as_deref() == Some("status");
        if let Some(seen) = self.seen.as_ref().filter(|_| is_status && self.verb == Verb::Replace) {
            let seen: Value = serde_json::from_str(&seen.view(kind, &Projection::whole())).unwrap_or_default();
            body["metadata"] = seen["metadata"].clone();
        }
        if self.subresource.is_none() || is_status {
            body["apiVersion"] = kind.api_version.as_str().into();
            body["kind"] = kind.kind.as_str().into();
        }
        body["metadata"]["name"] = key.name.as_str().into();
        if let Some(namespace) = &key.namespace {
            body["metadata"]["namespace"] = namespace.as_str().into();
        }
    }

    fn add_preconditions(&self, body: &mut Value, uid: Option<String>, version: Option<String>) {
        // An apply means "make it so", also for a namesake or an object that has just gone.
        if let Some(uid) = uid.filter(|_| self.verb != Verb::Apply || self.conditional) {
            body["metadata"]["uid"] = uid.into();
        }
        if let Some(version) = version {
            body["metadata"]["resourceVersion"] = version.into();
        }
    }
}
