//! The actions that are named extensions in the WIT. `docs/any-kind.md` and `docs/signing.md` specify them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plan::Effect;
use crate::{Error, Kind, ObjectRef, Plan, Request, Step, Time};

/// What a live [`list`](Plan::list) asks for. The default is all objects, whole.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct ListOptions {
    namespace: Option<String>,
    label_selector: Option<String>,
    field_selector: Option<String>,
    limit: Option<u32>,
    r#continue: Option<String>,
    fields: Option<Vec<String>>,
}

impl ListOptions {
    /// In every namespace, or of a cluster-scoped kind.
    pub fn everywhere() -> Self {
        Self::default()
    }

    /// In one namespace.
    pub fn in_namespace(namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..Self::default() }
    }

    /// A label selector, as kubectl takes one.
    pub fn label_selector(self, selector: impl Into<String>) -> Self {
        Self { label_selector: Some(selector.into()), ..self }
    }

    /// A field selector, as kubectl takes one.
    pub fn field_selector(self, selector: impl Into<String>) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// At most this many objects.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// The page after the one that had this [`token`](Page::token).
    pub fn continue_from(self, token: impl Into<String>) -> Self {
        Self { r#continue: Some(token.into()), ..self }
    }

    /// Prunes the objects to these paths, as [`Fields::Only`](crate::Fields::Only) does.
    pub fn fields(self, paths: &[&str]) -> Self {
        Self { fields: Some(paths.iter().map(|path| (*path).to_owned()).collect()), ..self }
    }
}

/// The answer to a [`list`](Plan::list).
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// The objects.
    pub items: Vec<T>,
    /// Present if there are more.
    #[serde(rename = "continue")]
    pub token: Option<String>,
}

/// What [`sign_certificate`](Plan::sign_certificate) is to issue.
#[derive(Clone, Debug, Default)]
pub struct CertificateTemplate<'a> {
    /// A certificate request in PEM. Only its subject, its public key and its alternative names are used.
    pub request: &'a str,
    /// Names from RFC 5280, such as `digitalSignature`.
    pub key_usages: Vec<&'a str>,
    /// Object identifiers, such as `1.3.6.1.5.5.7.3.2` for a TLS client.
    pub extended_key_usages: Vec<&'a str>,
    /// When it begins.
    pub not_before: Time,
    /// When it ends, unless the authority ends first.
    pub not_after: Time,
}

/// The answer to [`sign_certificate`](Plan::sign_certificate) or [`sign_token`](Plan::sign_token).
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Signed {
    /// In PEM.
    pub certificate: String,
    /// A JSON Web Token.
    pub token: String,
}

impl Plan {
    /// Has the host issue a certificate, with [`Manifest::signs_with`](crate::Manifest::signs_with). Give the step an
    /// [`id`](Step::id) to have it, as [`Signed`], next time.
    pub fn sign_certificate(&mut self, key: &str, template: CertificateTemplate) -> Step<'_, Request> {
        let certificate = json!({
            "request": template.request,
            "keyUsages": template.key_usages,
            "extendedKeyUsages": template.extended_key_usages,
            "notBefore": template.not_before.unix_ms() / 1000,
            "notAfter": template.not_after.unix_ms() / 1000,
        });
        self.known("sign", json!({"key": key, "certificate": certificate}))
    }

    /// As [`sign_certificate`](Self::sign_certificate), for a JSON Web Token with these claims.
    pub fn sign_token(&mut self, key: &str, claims: impl Serialize) -> Step<'_, Request> {
        let claims = self.as_value(claims, "a token's claims");
        self.known("sign", json!({"key": key, "token": claims}))
    }

    /// Lists objects live, with [`Permission::List`](crate::Permission::List). Give the step an [`id`](Step::id) to
    /// have a [`Page`] next time.
    pub fn list(&mut self, kind: Kind, options: ListOptions) -> Step<'_, Request> {
        self.about_kind("list", kind, json!(options))
    }

    /// Sends a GET below an API group, with [`Manifest::queries`](crate::Manifest::queries).
    pub fn query(
        &mut self,
        api_version: &str,
        namespace: Option<&str>,
        path: &[&str],
        parameters: &[(&str, &str)],
    ) -> Step<'_, Request> {
        let parameters = Some(Value::from_iter(parameters.iter().copied())).filter(|_| !parameters.is_empty());
        let argument =
            json!({"apiVersion": api_version, "namespace": namespace, "path": path, "parameters": parameters});
        self.known("query", argument)
    }

    /// Creates an object that has no name and is not stored, such as a SubjectAccessReview.
    pub fn review(&mut self, kind: Kind, namespace: Option<&str>, body: impl Serialize) -> Step<'_, Request> {
        let body = self.as_value(body, "a review");
        self.about_kind("review", kind, json!({"namespace": namespace, "body": body}))
    }

    /// Deletes all objects of a kind in a Namespace that the snapshot shows as being deleted. It needs
    /// [`Permission::DeleteCollection`](crate::Permission::DeleteCollection), and `get` on Namespaces.
    pub fn delete_collection(&mut self, kind: Kind, namespace: &str) -> Step<'_, Request> {
        self.about_kind("delete-collection", kind, json!({"namespace": namespace}))
    }

    /// As [`delete_collection`](Self::delete_collection), for one object of a kind that lacks that verb.
    pub fn delete_from_collection(&mut self, object: impl Into<ObjectRef>) -> Step<'_, Request> {
        let ObjectRef { kind, key } = object.into();
        self.about_kind("delete-collection", kind, json!({"namespace": key.namespace, "name": key.name}))
    }

    /// Succeeds if the object with this uid does not exist, even if a namesake does. It needs `get`.
    pub fn confirm_gone(&mut self, ObjectRef { kind, key }: ObjectRef, uid: &str) -> Step<'_, Request> {
        self.about_kind("confirm-gone", kind, json!({"namespace": key.namespace, "name": key.name, "uid": uid}))
    }

    /// Proves the cache fresh: after this has succeeded, the key's next snapshot shows every object of these kinds
    /// that exists now, in this namespace or in all.
    pub fn sync(&mut self, kinds: &[Kind], namespace: Option<&str>) -> Step<'_, Request> {
        self.known("sync", json!({"kinds": kinds, "namespace": namespace}))
    }

    /// An extension that this SDK has no function for. The step's options become the argument's `options`.
    pub fn extension(&mut self, name: impl Into<String>, argument: impl Serialize) -> Step<'_, Request> {
        let argument = self.as_value(argument, "an extension's argument");
        self.push(Effect::Extension(name.into(), argument))
    }

    fn about_kind(&mut self, name: &str, kind: Kind, mut argument: Value) -> Step<'_, Request> {
        (argument["apiVersion"], argument["kind"]) = (kind.api_version.into(), kind.kind.into());
        self.known(name, argument)
    }

    fn known(&mut self, name: &str, mut argument: Value) -> Step<'_, Request> {
        argument.as_object_mut().into_iter().for_each(|members| members.retain(|_, member| !member.is_null()));
        self.push(Effect::Extension(name.to_owned(), argument))
    }

    fn as_value(&mut self, value: impl Serialize, what: &str) -> Value {
        serde_json::to_value(value).unwrap_or_else(|error| {
            self.fault.get_or_insert(Error::terminal(format!("cannot write {what} as JSON: {error}")));
            Value::Null
        })
    }
}
