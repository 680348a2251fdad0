//! One call of a webhook: whether the plugin may see it, and what the plugin's answer means.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Kind, Permission, WebhookSpec, WebhookType};
use crate::json::count_values;
use crate::reconcile::ResolvedPlugin;
use crate::text::clip;

/// What says which object it is. Only a name that is yet to be generated may be set.
const IDENTITY: [&str; 5] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/uid"];
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 32;

/// Why a call fails.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum WebhookError {
    #[error("the request is not one for this webhook")]
    Request,
    #[error("the answer has over {0} values, too many to parse in the plugin's memory; raise limits.memoryMiB")]
    ManyValues(usize),
    /// The parser would quote a value, which may be a secret.
    #[error("the answer is not valid at column {0}; see `webhook` in the WIT")]
    Malformed(usize),
    #[error("a validating webhook cannot change the object, and a deletion has none; declare a mutating one")]
    NotMutating,
    #[error("the answer changes {0}, which says what object it is")]
    Identity(&'static str),
    #[error("the answer must have each of the request's objects, in order and in the version {0}")]
    NotConverted(String),
}

/// What a webhook has decided.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// With none of its members, the request is allowed as it is.
    Admission {
        /// Why it is denied, if it is.
        denied: Option<String>,
        /// Shown to whoever made the request.
        warnings: Vec<String>,
        /// What becomes of its object.
        patch: Vec<PatchOperation>,
    },
    /// The objects in the version that was asked for.
    Conversion(Vec<Value>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AdmissionAnswer {
    denied: Option<String>,
    warnings: Option<Vec<String>>,
    object: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConversionAnswer {
    objects: Vec<Value>,
}

/// The API server's request to one webhook.
pub struct WebhookCall<'a> {
    /// The plugin.
    pub plugin: &'a ResolvedPlugin,
    /// One of its webhooks.
    pub webhook: &'a WebhookSpec,
    /// An AdmissionRequest or a ConversionRequest.
    pub request: &'a Value,
}

impl WebhookCall<'_> {
    /// Whether the plugin is to be asked. The API server may go by an earlier manifest or grant for a moment, and a
    /// request that the present ones leave out is allowed unseen.
    pub fn is_intercepted(&self) -> Result<bool, WebhookError> {
        let Self { plugin, webhook, request } = self;
        let (target, text) = (webhook.target(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
        if webhook.r#type == WebhookType::Conversion {
            let is_target = |it: &Value| Kind::new(text(&it["apiVersion"]), text(&it["kind"])).same_resource(&target);
            let is_fit = request["objects"].as_array().is_some_and(|objects| objects.iter().all(is_target));
            return is_fit.then_some(true).ok_or(WebhookError::Request);
        }
        let kind = request.get("kind").filter(|kind| kind.is_object()).ok_or(WebhookError::Request)?;
        let scope = plugin.grant.scope(&target, None, *Permission::for_webhook(webhook.r#type));
        let namespace = request["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        Ok(["group", "version", "kind"].map(|part| text(&kind[part]))
            == [target.group(), target.version(), &target.kind]
            && webhook.intercepted().iter().any(|operation| json!(operation) == request["operation"])
            && scope.is_some_and(|scope| scope.contains(namespace)))
    }

    /// Checks what the plugin has answered.
    pub fn decide(&self, answer: &str) -> Result<Decision, WebhookError> {
        let most = self.plugin.limits.body_values();
        if count_values(answer) > most {
            return Err(WebhookError::ManyValues(most));
        }
        let malformed = |error: serde_json::Error| WebhookError::Malformed(error.column());
        if self.webhook.r#type == WebhookType::Conversion {
            return self.conversion(serde_json::from_str(answer).map_err(malformed)?);
        }
        let AdmissionAnswer { denied, warnings, object } = serde_json::from_str(answer).map_err(malformed)?;
        let clipped = |text: &String| clip(text, MAX_MESSAGE_BYTES).to_owned();
        let patch = object.filter(|_| denied.is_none()).map(|changed| self.patch(&changed)).transpose()?;
        Ok(Decision::Admission {
            denied: denied.as_ref().map(clipped),
            warnings: warnings.iter().flatten().take(MAX_WARNINGS).map(clipped).collect(),
            patch: patch.unwrap_or_default(),
        })
    }

    fn patch(&self, changed: &Value) -> Result<Vec<PatchOperation>, WebhookError> {
        let object = &self.request["object"];
        let mut patch = json_patch::diff(object, changed).0;
        // A language whose numbers are all floats gives back 1 for 1.0, and rounds a large integer.
        patch.retain(|operation| {
            let [old, new] = [object, changed].map(|it| it.pointer(operation.path().as_str()).and_then(Value::as_f64));
            !matches!(operation, PatchOperation::Replace(_)) || old.is_none() || old != new
        });
        if !patch.is_empty() && (self.webhook.r#type != WebhookType::Mutating || object.is_null()) {
            return Err(WebhookError::NotMutating);
        }
        let differs = |path: &&str| {
            object.pointer(path) != changed.pointer(path)
                && (*path != "/metadata/name" || object.pointer(path).is_some())
        };
        IDENTITY.into_iter().find(differs).map_or(Ok(patch), |path| Err(WebhookError::Identity(path)))
    }

    fn conversion(&self, ConversionAnswer { objects }: ConversionAnswer) -> Result<Decision, WebhookError> {
        let (given, wanted) = (self.request["objects"].as_array(), &self.request["desiredAPIVersion"]);
        let given = given.ok_or(WebhookError::Request)?;
        if objects.len() != given.len() || objects.iter().any(|object| object["apiVersion"] != *wanted) {
            return Err(WebhookError::NotConverted(wanted.to_string()));
        }
        let differs =
            |path: &&&str| given.iter().zip(&objects).any(|(old, new)| old.pointer(path) != new.pointer(path));
        IDENTITY[1..].iter().find(differs).map_or(Ok(()), |path| Err(WebhookError::Identity(path)))?;
        Ok(Decision::Conversion(objects))
    }
}

impl Decision {
    /// Lets a request through as it is.
    pub const ALLOWED: Self = Self::Admission { denied: None, warnings: Vec::new(), patch: Vec::new() };

    /// One word, for metrics.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Admission { denied: Some(_), .. } => "denied",
            Self::Admission { patch, .. } if patch.is_empty() => "allowed",
            Self::Admission { .. } => "mutated",
            Self::Conversion(_) => "converted",
        }
    }

    /// As a case expects it.
    pub fn to_value(&self) -> Value {
        let mut value = match self {
            Self::Admission { denied, warnings, patch } => {
                json!({"allowed": denied.is_none(), "message": denied, "warnings": warnings, "patch": patch})
            }
            Self::Conversion(objects) => return json!({"objects": objects}),
        };
        value.as_object_mut().into_iter().for_each(|it| it.retain(|_, it| !it.is_null() && *it != json!([])));
        value
    }

    /// The review that answers the request with this uid.
    pub fn into_review(self, uid: &Value) -> Value {
        match self {
            Self::Admission { denied, warnings, patch } => {
                let mut response = json!({"uid": uid, "allowed": denied.is_none(), "warnings": warnings});
                if let Some(message) = denied {
                    response["status"] = json!({"code": 403, "reason": "Forbidden", "message": message});
                }
                if !patch.is_empty() {
                    response["patchType"] = "JSONPatch".into();
                    response["patch"] = STANDARD.encode(json!(patch).to_string()).into();
                }
                json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
            }
            Self::Conversion(objects) => {
                let response = json!({"uid": uid, "result": {"status": "Success"}, "convertedObjects": objects});
                json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response})
            }
        }
    }
}
