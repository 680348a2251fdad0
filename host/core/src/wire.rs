//! Requests as they leave for the API server, and its replies.

use serde_json::{Value, json};

use crate::names::ObjectRef;
use crate::object::ResourceVersion;
use crate::plan::{Tolerated, Verb};
use crate::scan::{Cursor, as_text};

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
#[derive(Default)]
pub(crate) struct Receipt {
    pub version: Option<ResourceVersion>,
    pub uid: Option<String>,
    pub is_deleting: bool,
    /// By a finalizer or a grace period.
    is_held: bool,
    has_grace_period: bool,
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

    /// Whether it says that the object of this name does not exist. A missing subresource gets the same answer.
    pub(crate) fn is_not_found(&self, name: &str) -> bool {
        self.code == 404 && self.status["details"]["name"] == name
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
        let mut receipt = Self::default();
        for (name, value) in Cursor::new(body).member("metadata").into_iter().flat_map(Cursor::members) {
            match name.trim_matches('"') {
                "resourceVersion" => receipt.version = as_text(value).and_then(|version| version.parse().ok()),
                "uid" => receipt.uid = as_text(value).map(Into::into),
                "deletionTimestamp" => receipt.is_deleting = value != "null",
                "deletionGracePeriodSeconds" if value != "null" => {
                    receipt.has_grace_period = true;
                    receipt.is_held |= value != "0";
                }
                "finalizers" => receipt.is_held |= value.contains('"'),
                _ => {}
            }
        }
        receipt
    }

    /// Lifting the last finalizer removes the object, and is answered with its old version.
    pub fn is_finalized(&self) -> bool {
        self.is_deleting && !self.is_held && self.has_grace_period
    }

    /// A kind with a deletion of its own sets no grace period, and may be held by more than its metadata shows, as a
    /// Namespace is by `spec.finalizers`.
    pub fn may_be_finalized(&self) -> bool {
        self.is_deleting && !self.is_held && !self.has_grace_period
    }
}
