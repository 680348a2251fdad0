//! The kinds that several of these plugins read. Each declares the fields that it needs.

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

pub const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
pub const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
/// What [`Secret::account`] and [`Secret::belongs_to`] need.
pub const ACCOUNT_FIELDS: [&str; 2] = [
    r#"metadata.annotations["kubernetes.io/service-account.name"]"#,
    r#"metadata.annotations["kubernetes.io/service-account.uid"]"#,
];
pub const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

#[derive(Deserialize)]
pub struct Namespace {
    metadata: Meta,
}

object!(Namespace, "v1", []);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigMap {
    metadata: Meta,
    pub data: Labels,
}

object!(ConfigMap, "v1", ["data"]);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServiceAccount {
    metadata: Meta,
    pub secrets: Vec<SecretReference>,
}

object!(ServiceAccount, "v1", []);

/// An entry of an account's `secrets`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretReference {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Secret {
    pub metadata: Meta,
    data: Labels,
}

object!(Secret, "v1", []);

impl Secret {
    /// Empty if it has no such entry.
    pub fn value(&self, key: &str) -> Vec<u8> {
        self.data.get(key).and_then(|text| BASE64_STANDARD.decode(text).ok()).unwrap_or_default()
    }

    /// The account that a token's Secret names. No account can have a name that is not addressable.
    pub fn account(&self) -> Option<ObjectRef> {
        let account = ObjectRef::to::<ServiceAccount>(self.namespace(), self.annotation(ACCOUNT_NAME)?);
        Some(account).filter(ObjectRef::is_addressable)
    }

    /// The uid of its account, if it has been given one.
    pub fn account_uid(&self) -> Option<&str> {
        self.annotation(ACCOUNT_UID).filter(|uid| !uid.is_empty())
    }

    /// Its account, if the cache has that very one.
    pub fn belongs_to(&self, snapshot: &Snapshot) -> Result<Option<ServiceAccount>> {
        let account = self.account().map(|account| snapshot.get_as::<ServiceAccount>(account)).transpose()?;
        Ok(account.flatten().filter(|account| self.account_uid().is_none_or(|uid| uid == account.uid())))
    }
}

/// For a watch of the objects with this name alone.
pub fn named(name: &str) -> Filter {
    Filter::new().field("metadata.name", Is::equal(name))
}

/// For a watch of the Secrets of this type alone.
pub fn of_type(r#type: &str) -> Filter {
    Filter::new().field("type", Is::equal(r#type))
}

/// Creates an object in a Namespace, whose deletion may have begun.
pub fn create_in<T: Object>(namespace: &Namespace, name: &str, body: serde_json::Value, plan: &mut Plan) {
    let object = ObjectRef::to::<T>(Some(namespace.name()), name);
    plan.create(object, body).tolerate_reason("AlreadyExists").tolerate_reason("NamespaceTerminating").tolerate(404);
}
