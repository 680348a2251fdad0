//! Rust types that stand for Kubernetes objects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Kind, Time};

/// Labels or annotations.
pub type Labels = BTreeMap<String, String>;

/// A type that objects of one kind are read into. With the `k8s-openapi` feature, all of that
/// crate's resources are such types.
///
/// A struct of your own is smaller and faster, and [`object!`](crate::object!) implements this for a
/// simple one. By hand, as below, it may be named freely and borrow from the snapshot: use
/// [`RawValue`](serde_json::value::RawValue) for parts that pass through unread, and `Cow<str>`
/// for text, since `&str` fails on text with an escape.
///
/// ```
/// use trimtab_sdk::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Secret {
///     metadata: Meta,
///     r#type: String,
/// }
///
/// impl Object for Secret {
///     const KIND: Kind = Kind::new("v1", "Secret");
///     const FIELDS: Fields = Fields::Only(&["type"]);
///     fn meta(&self) -> &impl Metadata {
///         &self.metadata
///     }
/// }
/// ```
pub trait Object {
    /// The kind of these objects.
    const KIND: Kind;
    /// What a [`Manifest`](crate::Manifest) that names this type asks to see.
    const FIELDS: Fields = Fields::All;

    /// The `metadata` member.
    fn meta(&self) -> &impl Metadata;

    /// Its name.
    fn name(&self) -> &str {
        self.meta().view().name
    }

    /// Its namespace, unless it is cluster-scoped.
    fn namespace(&self) -> Option<&str> {
        self.meta().view().namespace
    }

    /// Its uid.
    fn uid(&self) -> &str {
        self.meta().view().uid
    }

    /// Its labels.
    fn labels(&self) -> &Labels {
        self.meta().view().labels
    }

    /// One annotation, which must be among the declared fields.
    fn annotation(&self, key: &str) -> Option<&str> {
        self.meta().view().annotations.get(key).map(String::as_str)
    }

    /// Needs `metadata.generation`, which [`Manifest::writes_status`](crate::Manifest::writes_status) declares.
    fn generation(&self) -> i64 {
        self.meta().view().generation
    }

    /// Needs `metadata.finalizers`, which [`Manifest::finalizes`](crate::Manifest::finalizes) declares.
    fn has_finalizer(&self, finalizer: &str) -> bool {
        self.meta().view().finalizers.iter().any(|held| held == finalizer)
    }

    /// Whether it has a deletion timestamp.
    fn is_deleting(&self) -> bool {
        self.meta().view().deleting
    }

    /// Its controlling owner.
    fn controller(&self) -> Option<OwnerReference> {
        self.meta().owners().into_iter().find(|owner| owner.controller == Some(true))
    }

    /// Whether this very object, not a namesake, is its controlling owner.
    fn is_controlled_by(&self, owner: &impl Object) -> bool {
        self.controller().is_some_and(|controller| controller.uid == owner.uid())
    }
}

/// Implements [`Object`] for a struct that is named as its kind is and has a `metadata` member. It takes the
/// `apiVersion` and the [`Fields`] to see; without a list, the whole object is seen.
///
/// ```
/// use trimtab_sdk::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Secret {
///     metadata: Meta,
///     r#type: String,
/// }
///
/// object!(Secret, "v1", ["type"]);
/// assert_eq!((Secret::KIND, Secret::FIELDS), (Kind::new("v1", "Secret"), Fields::Only(&["type"])));
/// ```
#[macro_export]
macro_rules! object {
    ($kind:ident, $api_version:expr $(, [$($path:expr),* $(,)?])?) => {
        impl $crate::Object for $kind {
            const KIND: $crate::Kind = $crate::Kind::new($api_version, stringify!($kind));
            $(const FIELDS: $crate::Fields = $crate::Fields::Only(&[$($path),*]);)?

            fn meta(&self) -> &impl $crate::Metadata {
                &self.metadata
            }
        }
    };
}

/// The part of a kind's objects that a plugin sees and is woken by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fields {
    /// The whole object, except `managedFields`.
    All,
    /// These paths, and what [`Meta`] always has. For example `spec.nodeName`, `spec.containers.ports`
    /// (in every element of a list), `status.conditions[type=Ready]` and
    /// `metadata.annotations["example.com/key"]`.
    Only(&'static [&'static str]),
    /// Those that a type has; see [`typed_object!`](crate::typed_object!).
    Typed(crate::FieldsOf),
}

/// An object's `metadata`. The name, namespace, uid, labels, owners and deletion timestamp are
/// always there; the other members are empty unless the manifest declares them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Meta {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub labels: Labels,
    pub owner_references: Vec<OwnerReference>,
    pub deletion_timestamp: Option<Time>,
    pub annotations: Labels,
    pub finalizers: Vec<String>,
    pub generation: i64,
    pub creation_timestamp: Option<Time>,
    pub deletion_grace_period_seconds: Option<i64>,
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    /// The reference that makes `owner` an object's controller.
    pub fn to<T: Object>(owner: &T) -> Self {
        Self {
            api_version: T::KIND.api_version.into_owned(),
            kind: T::KIND.kind.into_owned(),
            name: owner.name().to_owned(),
            uid: owner.uid().to_owned(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    /// Whether the owner is of `T`'s kind, in any version.
    pub fn is<T: Object>(&self) -> bool {
        self.kind == T::KIND.kind && self.owner_kind().group() == T::KIND.group()
    }

    /// The owner's kind.
    pub fn owner_kind(&self) -> Kind {
        Kind::named(&self.api_version, &self.kind)
    }
}

/// A type that holds `metadata`: [`Meta`], or k8s-openapi's `ObjectMeta`.
pub trait Metadata: sealed::Access {}

pub(crate) mod sealed {
    use super::{Labels, OwnerReference};

    pub struct View<'a> {
        pub name: &'a str,
        pub namespace: Option<&'a str>,
        pub uid: &'a str,
        pub labels: &'a Labels,
        pub annotations: &'a Labels,
        pub finalizers: &'a [String],
        pub generation: i64,
        pub deleting: bool,
    }

    pub trait Access {
        fn view(&self) -> View<'_>;
        fn owners(&self) -> Vec<OwnerReference>;
    }
}

use sealed::{Access, View};

impl Metadata for Meta {}

impl Access for Meta {
    fn view(&self) -> View<'_> {
        View {
            name: &self.name,
            namespace: self.namespace.as_deref(),
            uid: &self.uid,
            labels: &self.labels,
            annotations: &self.annotations,
            finalizers: &self.finalizers,
            generation: self.generation,
            deleting: self.deletion_timestamp.is_some(),
        }
    }

    fn owners(&self) -> Vec<OwnerReference> {
        self.owner_references.clone()
    }
}
