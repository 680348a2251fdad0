//! How kinds and objects are named.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use crate::Object;

/// A kind as its objects name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    /// For example `apps/v1`.
    pub api_version: Cow<'static, str>,
    /// For example `Deployment`.
    pub kind: Cow<'static, str>,
}

impl Kind {
    /// Every kind, for reads of metadata, targets, queries and some verbs. `docs/any-kind.md` has the rules.
    pub const ANY: Kind = Kind::new("*", "*");

    /// A kind known when the plugin is compiled.
    pub const fn new(api_version: &'static str, kind: &'static str) -> Self {
        Self { api_version: Cow::Borrowed(api_version), kind: Cow::Borrowed(kind) }
    }

    /// A kind found in an object or in the configuration.
    pub fn named(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into().into(), kind: kind.into().into() }
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// `KIND.VERSION.GROUP`, as kubectl takes it.
    pub(crate) fn qualified_name(&self) -> String {
        match self.api_version.split_once('/') {
            Some((group, version)) => format!("{}.{version}.{group}", self.kind),
            None => format!("{}.{}", self.kind, self.api_version),
        }
    }

    /// Custom resources refuse strategic patches, and their groups always have a dot.
    pub(crate) fn is_surely_built_in(&self) -> bool {
        !self.group().contains('.')
    }
}

/// An object's place within its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Absent for a cluster-scoped object.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

impl Key {
    /// The key with this namespace and name.
    pub fn new(namespace: Option<&str>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.map(str::to_owned), name: name.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// One object, which need not exist. Wherever one is due, a borrowed [`Object`] will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectRef {
    /// Its kind.
    pub kind: Kind,
    /// Its place within the kind.
    pub key: Key,
}

impl ObjectRef {
    /// The object of `T`'s kind with this namespace and name.
    pub fn to<T: Object>(namespace: Option<&str>, name: impl Into<String>) -> Self {
        Self { kind: T::KIND, key: Key::new(namespace, name) }
    }

    /// Whether a request could name this object. The host refuses a whole plan for one that it could not, so check a
    /// reference that a user wrote, which the API server hardly does.
    pub fn is_addressable(&self) -> bool {
        let is_word = |text: &str| {
            text.len() <= 253
                && text.starts_with(|first: char| first.is_ascii_alphanumeric())
                && text.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '.'))
        };
        let is_label = |text: &str| {
            (1..=63).contains(&text.len())
                && text.trim_matches('-') == text
                && text.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '-'))
        };
        let name = self.key.name.as_str();
        is_word(&self.kind.kind)
            && self.kind.api_version.splitn(2, ':').flat_map(|part| part.splitn(2, '/')).all(is_word)
            && self.key.namespace.as_deref().is_none_or(is_label)
            && !matches!(name, "" | "." | "..")
            && name.len() <= 253
            && !name.contains(|character: char| matches!(character, '/' | '%') || character.is_control())
    }
}

impl<T: Object> From<&T> for ObjectRef {
    fn from(object: &T) -> Self {
        Self::to::<T>(object.namespace(), object.name())
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.key)
    }
}
