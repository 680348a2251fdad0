//! Requests as they leave for the API server, and its replies.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::api::{ObjectRef, Tolerated, Verb};
use crate::cache::ResourceVersion;
use crate::json::{Cursor, as_text};
use crate::text::clip;
use crate::validate::ExtensionCall;

/// One request, with every guard in its body.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedRequest {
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
    /// With one, this says what to send, and the verb only tells a read from a write.
    pub extension: Option<Arc<ExtensionCall>>,
    /// For an HTTP request that is no read.
    pub idempotency_key: Option<String>,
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
pub struct ApiError {
    /// 0 if no answer came.
    pub code: u16,
    /// A Status with at least `code`, `reason` and `message`.
    pub status: Value,
    /// Whether it may have taken effect all the same.
    pub uncertain: bool,
}

/// The part of a successful reply that the host needs.
#[derive(Default)]
pub(crate) struct ResponseMeta {
    pub version: Option<ResourceVersion>,
    pub uid: Option<String>,
    pub is_deleting: bool,
    /// By a finalizer or a grace period.
    is_held: bool,
    has_grace_period: bool,
}

impl Reply {
    /// The body of a success, or the refusal.
    pub fn into_result(self) -> Result<String, ApiError> {
        match self {
            Reply::Answer(200..=299, body) => Ok(body),
            Reply::Answer(code, body) => {
                let sent = serde_json::from_str::<Value>(&body).ok().filter(|status| status["message"].is_string());
                let mut refusal = ApiError::new(code, "", clip(body.trim(), 1024));
                if let Some(mut status) = sent {
                    status["code"] = code.into();
                    status["reason"] = status["reason"].as_str().unwrap_or_default().into();
                    refusal.status = status;
                }
                Err(ApiError { uncertain: code >= 500 || code == 408, ..refusal })
            }
            Reply::Lost(cause) => Err(ApiError { uncertain: true, ..ApiError::new(0, "NoAnswer", &cause) }),
            Reply::NotSent(cause) => Err(ApiError::new(0, "NotSent", &cause)),
        }
    }
}

/// For an action of several requests, which ends with the first that fails.
impl From<ApiError> for Reply {
    fn from(error: ApiError) -> Self {
        match error.code {
            0 if error.uncertain => Reply::Lost(error.message().to_owned()),
            0 => Reply::NotSent(error.message().to_owned()),
            code => Reply::Answer(code, error.status.to_string()),
        }
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for ApiError {}

impl ApiError {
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

    /// Whether RBAC refused it. A quota or an admission policy answers 403 too, and only the words tell them apart.
    pub fn is_rbac_denial(&self) -> bool {
        self.code == 403 && self.message().contains(" cannot ")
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

impl ResponseMeta {
    pub fn of(body: &str) -> Self {
        let mut meta = Self::default();
        for (name, value) in Cursor::new(body).member("metadata").into_iter().flat_map(Cursor::members) {
            match name.trim_matches('"') {
                "resourceVersion" => meta.version = as_text(value).and_then(|version| version.parse().ok()),
                "uid" => meta.uid = as_text(value).map(Into::into),
                "deletionTimestamp" => meta.is_deleting = value != "null",
                "deletionGracePeriodSeconds" if value != "null" => {
                    meta.has_grace_period = true;
                    meta.is_held |= value != "0";
                }
                "finalizers" => meta.is_held |= value.contains('"'),
                _ => {}
            }
        }
        meta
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
