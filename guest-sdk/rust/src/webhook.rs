//! Admission and conversion webhooks. `docs/webhooks.md` specifies them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Kind;

/// What the API server is to ask the plugin about one kind.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Webhook {
    name: String,
    r#type: &'static str,
    #[serde(flatten)]
    kind: Kind,
    operations: Vec<String>,
    ignore_failure: bool,
    timeout_seconds: Option<u32>,
}

impl Webhook {
    /// Has [`Plugin::admit`](crate::Plugin::admit) allow or deny creates and updates.
    pub fn validating(name: &str, kind: Kind) -> Self {
        let name = name.to_owned();
        Self { name, r#type: "validating", kind, operations: Vec::new(), ignore_failure: false, timeout_seconds: None }
    }

    /// Lets it change their objects too.
    pub fn mutating(name: &str, kind: Kind) -> Self {
        Self { r#type: "mutating", ..Self::validating(name, kind) }
    }

    /// Has [`Plugin::convert`](crate::Plugin::convert) convert a custom resource between its versions.
    pub fn conversion(name: &str, kind: Kind) -> Self {
        Self { r#type: "conversion", ..Self::validating(name, kind) }
    }

    /// Chooses among `CREATE`, `UPDATE` and `DELETE`.
    pub fn operations(self, operations: &[&str]) -> Self {
        Self { operations: operations.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Lets requests through when the webhook fails or cannot be reached.
    pub fn ignore_failure(self) -> Self {
        Self { ignore_failure: true, ..self }
    }

    /// From 1 to 30. By default, 10.
    pub fn timeout_seconds(self, seconds: u32) -> Self {
        Self { timeout_seconds: Some(seconds), ..self }
    }
}

/// A request that the API server asks about. It is allowed unless it is denied.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Admission {
    /// `CREATE`, `UPDATE` or `DELETE`.
    pub operation: String,
    /// Its object's namespace, if any.
    pub namespace: String,
    /// Its object's name, unless that is yet to be generated.
    pub name: String,
    /// Who makes it: `username`, `groups` and more.
    pub user_info: Value,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The object as it is stored; null for a create.
    pub old_object: Value,
    object: Value,
    #[serde(skip)]
    is_changed: bool,
    #[serde(skip)]
    denials: Vec<String>,
    #[serde(skip)]
    warnings: Vec<String>,
}

impl Admission {
    /// The object as it is to be; null for a deletion.
    pub fn object(&self) -> &Value {
        &self.object
    }

    /// The same, for a mutating webhook to change. The host makes the patch.
    pub fn object_mut(&mut self) -> &mut Value {
        self.is_changed = true;
        &mut self.object
    }

    /// Denies the request. Several reasons are all shown.
    pub fn deny(&mut self, why: impl Into<String>) {
        self.denials.push(why.into());
    }

    /// Shows a warning to whoever made the request.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub(crate) fn into_answer(self) -> Value {
        let denied = (!self.denials.is_empty()).then(|| self.denials.join("; "));
        serde_json::json!({"denied": denied, "warnings": self.warnings, "object": self.is_changed.then_some(self.object)})
    }
}
