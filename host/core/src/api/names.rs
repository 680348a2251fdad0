//! How kinds and objects are named.

use std::fmt;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::clip;

/// A kind as its objects name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kind {
    /// For example `v1` or `apps/v1`.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
}

/// The label that has a member cluster's name.
pub const CLUSTER_LABEL: &str = "trimtab.dev/cluster";

impl Kind {
    /// The kind with this `apiVersion` and name.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// The version within the group.
    pub fn version(&self) -> &str {
        self.api_version.rsplit_once(['/', ':']).map_or(&self.api_version, |(_, version)| version)
    }

    /// The member cluster that its `apiVersion` begins with, as in `east:apps/v1`. It counts as part of the group.
    pub fn cluster(&self) -> Option<&str> {
        split_cluster(&self.api_version).0
    }

    /// As its own cluster names it.
    pub fn local(&self) -> Kind {
        Kind::new(split_cluster(&self.api_version).1, &self.kind)
    }

    /// The same kind in this member cluster.
    pub fn in_cluster(&self, cluster: &str) -> Kind {
        Kind::new(format!("{cluster}:{}", split_cluster(&self.api_version).1), &self.kind)
    }

    /// The kind of the objects in which the host describes its member clusters.
    pub fn of_clusters() -> Kind {
        Kind::new("trimtab.dev/v1alpha1", "Cluster")
    }

    /// Whether it is that kind, or a member's, so that the host's own cluster has no say in it.
    pub fn concerns_members(&self) -> bool {
        self.cluster().is_some() || (self.kind == "Cluster" && *self == Self::of_clusters())
    }

    /// Whether it stands for every kind.
    pub fn is_wildcard(&self) -> bool {
        self.api_version == "*" && self.kind == "*"
    }

    /// `KIND.VERSION.GROUP`, as kubectl takes it.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}.{}", self.kind, self.version(), self.group()).trim_end_matches('.').to_owned()
    }

    /// Whether both are versions of the same stored objects.
    pub fn same_resource(&self, other: &Kind) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }

    /// Whether its values must stay out of logs and recordings.
    pub fn holds_secrets(&self) -> bool {
        self.kind == "Secret" && split_cluster(self.group()).1.is_empty()
    }

    /// Refuses a kind that could not be part of a URL.
    pub fn validate(&self) -> Result<(), InvalidName> {
        let word = |text: &str| {
            text.len() <= 253
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
        };
        let (cluster, api_version) = split_cluster(&self.api_version);
        if word(&self.kind) && api_version.splitn(2, '/').chain(cluster).all(word) {
            return Ok(());
        }
        Err(InvalidName::Kind(Kind::new(clip(&self.api_version, 256), clip(&self.kind, 256))))
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    match (api_version.split_once('/'), api_version.find(':')) {
        (Some((group, _)), _) => group,
        (None, Some(colon)) => &api_version[..=colon],
        (None, None) if api_version == "*" => "*",
        (None, None) => "",
    }
}

/// The member cluster of an API version or a group, and the rest.
pub(crate) fn split_cluster(text: &str) -> (Option<&str>, &str) {
    text.split_once(':').map_or((None, text), |(cluster, rest)| (Some(cluster), rest))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api_version, self.kind)
    }
}

/// An object's place within its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Key {
    /// Absent for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<CompactString>,
    /// The object's name. Up to 24 bytes need no allocation.
    pub name: CompactString,
}

impl Key {
    /// The key with this namespace and name.
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(Into::into), name: name.into() }
    }

    /// Reads `namespace/name` or `name`, where the name may be [with its kind](Self::with_kind).
    pub fn parse(text: &str) -> Self {
        match text.split_once('/') {
            Some((namespace, name)) if !namespace.contains('.') => Self::new(Some(namespace), name),
            _ => Self::new(None, text),
        }
    }

    /// The key that a controller of every kind has for this object. Its name is `KIND.VERSION.GROUP/NAME`.
    pub fn with_kind(&self, kind: &Kind) -> Self {
        let name = [&kind.qualified_name(), "/", &self.name].concat();
        Self { namespace: self.namespace.clone(), name: name.as_str().into() }
    }

    /// The reverse of [`Key::with_kind`].
    pub(crate) fn split_kind(&self) -> Option<(Kind, Self)> {
        let (qualified, name) = self.name.split_once('/')?;
        let (kind, rest) = qualified.split_once('.')?;
        let api_version = rest.split_once('.').map_or(rest.to_owned(), |(version, group)| format!("{group}/{version}"));
        Some((Kind::new(api_version, kind), Self::new(self.namespace.as_deref(), name)))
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

/// One object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    /// Its kind.
    pub kind: Kind,
    /// Its place within the kind.
    pub key: Key,
}

impl ObjectRef {
    /// Refuses a key with a namespace if its kind has none, and the other way round.
    pub fn check_scope(&self, namespaced: bool) -> Result<(), WrongScope> {
        match (namespaced, &self.key.namespace) {
            (true, None) => Err(WrongScope::Namespaced(self.kind.clone(), self.key.name.clone())),
            (false, Some(_)) => Err(WrongScope::ClusterScoped(self.kind.clone())),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.key)
    }
}

/// A key whose namespace does not fit its kind. It could escape a grant's namespaces.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum WrongScope {
    #[error("{0} has namespaces; say which one holds {1:?}")]
    Namespaced(Kind, CompactString),
    #[error("{0} is cluster-scoped; leave the namespace out")]
    ClusterScoped(Kind),
}

/// A name that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidName {
    #[error(
        "apiVersion {:?} with kind {:?} is not valid; write them as the objects do, such as apps/v1 and Deployment",
        .0.api_version,
        .0.kind
    )]
    Kind(Kind),
    #[error("the {what} {text:?} is not valid: use 1 to 253 bytes without '/' or '%'")]
    Segment { what: &'static str, text: String },
    #[error("the {what} {text:?} is not valid: use up to 63 lower-case letters, digits and inner hyphens")]
    Label { what: &'static str, text: String },
}

/// Refuses text that would not stay one segment of a URL's path. The API server resolves a
/// slash even when it is percent-encoded, so escaping is not enough.
pub fn validate_segment(what: &'static str, text: &str) -> Result<(), InvalidName> {
    let unfit = |c: char| c == '/' || c == '%' || c.is_control();
    if text.is_empty() || text.len() > 253 || text == "." || text == ".." || text.contains(unfit) {
        return Err(InvalidName::Segment { what, text: text.chars().take(80).collect() });
    }
    Ok(())
}

/// Refuses a name that is not a DNS label. Plugin and controller names end up in Leases, field
/// managers and metrics.
pub fn validate_label(what: &'static str, text: &str) -> Result<(), InvalidName> {
    let fit = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if (1..=63).contains(&text.len()) && text.chars().all(fit) && !text.starts_with('-') && !text.ends_with('-') {
        return Ok(());
    }
    Err(InvalidName::Label { what, text: clip(text, 256).to_owned() })
}
