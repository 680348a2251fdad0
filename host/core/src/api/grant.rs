//! The grant: what an operator allows a plugin.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::http::{HttpRule, HttpUse, InvalidHttpRule};
use super::manifest::{Manifest, Permission};
use super::names::{InvalidName, Kind, group_of, split_cluster, validate_label};
use super::url_prefix::{UrlPrefix, url_for_messages};

/// What a plugin may read and do. Events about what it may read are always included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    /// Where the rules hold. Without this member, everywhere. A rule for a cluster-scoped kind
    /// holds whatever the namespaces.
    #[serde(default, deserialize_with = "listed", skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    /// What is allowed. Rules add up.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// The names of the host's signing keys that it may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signing_keys: Vec<String>,
    /// The HTTP requests that it may make. The first rule that allows a request says how it is sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<HttpRule>,
}

/// Verbs on one kind or on one of its subresources.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    /// For example `apps`; empty for the core group; `*` for any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_group: String,
    /// For example `Deployment`; `*` for any.
    pub kind: String,
    /// For example `status`. A rule for an object does not reach its subresources.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// `watch` is reading from the cache, `get` a live read, and `query` any GET below the API group.
    /// `validate`, `mutate` and `convert` allow webhooks. The others are as in RBAC.
    pub verbs: Vec<Permission>,
    /// Replaces the grant's namespaces for this rule.
    #[serde(default, deserialize_with = "listed", skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    /// The member clusters in which this rule holds, or `*` for all. Without this member, it holds in the host's own.
    #[serde(default, deserialize_with = "listed", skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Vec<String>>,
}

/// A list whose entries are all commented out is null in YAML, and must not mean every namespace.
fn listed<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Some(Option::deserialize(input)?.unwrap_or_default()))
}

/// Why a grant cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidGrant {
    #[error("the grant has an empty list of namespaces; name some, or leave it out for all")]
    NoNamespaces,
    #[error("a rule of the grant has an empty list of clusters; name some, or leave it out for the host's own")]
    NoClusters,
    #[error("the grant's rule for {0} cannot be used: {1}")]
    Http(String, InvalidHttpRule),
    #[error(transparent)]
    Name(#[from] InvalidName),
}

/// Where something is allowed or wanted.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// In every namespace.
    Everywhere,
    /// In these namespaces.
    Namespaces(BTreeSet<String>),
}

impl Scope {
    /// Whether it takes in this namespace. Cluster-scoped objects are in every scope.
    pub fn contains(&self, namespace: Option<&str>) -> bool {
        match (self, namespace) {
            (Scope::Namespaces(namespaces), Some(namespace)) => namespaces.contains(namespace),
            _ => true,
        }
    }

    /// The namespaces of either.
    pub fn union(self, other: Scope) -> Scope {
        match (self, other) {
            (Scope::Namespaces(a), Scope::Namespaces(b)) => Scope::Namespaces(&a | &b),
            _ => Scope::Everywhere,
        }
    }

    /// The watches that serve it: one for each namespace, or one without.
    pub fn parts(&self, namespaced: bool) -> Vec<Option<String>> {
        match self {
            Scope::Namespaces(namespaces) if namespaced => namespaces.iter().cloned().map(Some).collect(),
            _ => vec![None],
        }
    }
}

impl Grant {
    /// The least grant that gives a manifest all that it asks for, everywhere.
    pub fn asked_by(manifest: &Manifest) -> Self {
        let reads = manifest.reads.iter().filter(|read| !Kind::new(&read.api_version, &read.kind).is_discovery());
        let reads = reads.map(|read| (&read.api_version, &read.kind, &None, &[Permission::Watch][..]));
        let writes = manifest.writes.iter().map(|ask| (&ask.api_version, &ask.kind, &ask.subresource, &ask.verbs[..]));
        let webhooks = manifest.webhooks.iter().map(|webhook| {
            (&webhook.api_version, &webhook.kind, &None, std::slice::from_ref(Permission::for_webhook(webhook.r#type)))
        });
        let mut rules: Vec<Rule> = Vec::new();
        for (api_version, kind, subresource, verbs) in reads.chain(writes).chain(webhooks) {
            let (cluster, api_group) = split_cluster(group_of(api_version));
            let clusters = cluster.map(|name| vec![name.to_owned()]);
            let same = |rule: &&mut Rule| {
                rule.api_group == api_group
                    && &rule.kind == kind
                    && &rule.subresource == subresource
                    && rule.clusters == clusters
            };
            match rules.iter_mut().find(same) {
                Some(rule) => rule.verbs.extend(verbs),
                None => rules.push(Rule {
                    api_group: api_group.to_owned(),
                    kind: kind.clone(),
                    subresource: subresource.clone(),
                    verbs: verbs.to_vec(),
                    namespaces: None,
                    clusters,
                }),
            }
        }
        for rule in &mut rules {
            rule.verbs.sort();
            rule.verbs.dedup();
        }
        let http = manifest.http.iter().cloned();
        let http = http.map(|HttpUse { url, methods }| HttpRule { url, methods, ..HttpRule::default() }).collect();
        Self { namespaces: None, rules, signing_keys: manifest.signing_keys.clone(), http }
    }

    /// Where this verb is allowed, if anywhere.
    pub fn scope(&self, kind: &Kind, subresource: Option<&str>, verb: Permission) -> Option<Scope> {
        self.scope_in_group(kind.group(), &kind.kind, subresource, verb)
    }

    /// As [`Grant::scope`], for a kind of any version.
    pub fn scope_in_group(
        &self,
        group: &str,
        kind: &str,
        subresource: Option<&str>,
        verb: Permission,
    ) -> Option<Scope> {
        let (cluster, group) = split_cluster(group);
        let applies = |rule: &&Rule| {
            rule.holds_in(cluster)
                && (rule.api_group == "*" || rule.api_group == group)
                && (rule.kind == "*" || rule.kind == kind)
                && rule.subresource.as_deref() == subresource
                && rule.verbs.contains(&verb)
        };
        let scope = |rule: &Rule| match rule.namespaces.as_ref().or(self.namespaces.as_ref()) {
            Some(namespaces) => Scope::Namespaces(namespaces.iter().cloned().collect()),
            None => Scope::Everywhere,
        };
        self.rules.iter().filter(applies).map(scope).reduce(Scope::union)
    }

    /// What is left of it in these namespaces; with none, all of it.
    pub fn within(mut self, namespaces: &[String]) -> Self {
        if namespaces.is_empty() {
            return self;
        }
        let general = self.namespaces.take();
        self.rules.retain_mut(|rule| {
            let granted = rule.namespaces.as_ref().or(general.as_ref());
            let left: Vec<_> = namespaces
                .iter()
                .filter(|name| granted.is_none_or(|granted| granted.contains(name)))
                .cloned()
                .collect();
            !rule.namespaces.insert(left).is_empty()
        });
        self
    }

    /// The part of `asked` that this grant does not give.
    pub fn lacks(&self, asked: &Grant) -> Vec<Rule> {
        let mut lacking = asked.rules.clone();
        for Rule { api_group, kind, subresource, verbs, clusters, .. } in &mut lacking {
            let group = if clusters.is_some() { format!("*:{api_group}") } else { api_group.clone() };
            verbs.retain(|verb| self.scope_in_group(&group, kind, subresource.as_deref(), *verb).is_none());
        }
        lacking.retain(|rule| !rule.verbs.is_empty());
        lacking
    }

    /// The prefix of each of its rules for HTTP, if all of them can be used.
    pub(crate) fn http_prefixes(&self) -> Result<Vec<UrlPrefix>, InvalidGrant> {
        let check =
            |rule: &HttpRule| rule.check().map_err(|flaw| InvalidGrant::Http(url_for_messages(&rule.url), flaw));
        self.http.iter().map(check).collect()
    }

    /// The member clusters that its rules name, unless one of them is for all or none is for any.
    pub(crate) fn named_clusters(&self) -> Option<BTreeSet<&String>> {
        let names: BTreeSet<_> = self.rules.iter().flat_map(|rule| rule.clusters.iter().flatten()).collect();
        (!names.is_empty() && names.iter().all(|name| *name != "*")).then_some(names)
    }

    pub(crate) fn validate(&self) -> Result<(), InvalidGrant> {
        for clusters in self.rules.iter().flat_map(|rule| &rule.clusters) {
            if clusters.is_empty() {
                return Err(InvalidGrant::NoClusters);
            }
            clusters.iter().filter(|name| *name != "*").try_for_each(|name| validate_label("granted cluster", name))?;
        }
        for namespaces in self.rules.iter().map(|rule| &rule.namespaces).chain([&self.namespaces]).flatten() {
            if namespaces.is_empty() {
                return Err(InvalidGrant::NoNamespaces);
            }
            namespaces.iter().try_for_each(|namespace| validate_label("granted namespace", namespace))?;
        }
        Ok(())
    }
}

impl Rule {
    /// With none, the host's own cluster is meant, and with `*`, some member.
    pub(crate) fn holds_in(&self, cluster: Option<&str>) -> bool {
        match (&self.clusters, cluster) {
            (Some(names), Some(cluster)) => cluster == "*" || names.iter().any(|name| name == "*" || name == cluster),
            (names, cluster) => names.is_none() && cluster.is_none(),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verbs: Vec<_> = self.verbs.iter().map(Permission::to_string).collect();
        write!(f, "{} on {}", verbs.join(", "), self.kind)?;
        if !self.api_group.is_empty() {
            write!(f, ".{}", self.api_group)?;
        }
        self.subresource.iter().try_for_each(|subresource| write!(f, "/{subresource}"))?;
        self.clusters.iter().try_for_each(|_| f.write_str(" in member clusters"))
    }
}
