//! A manifest that has been checked, held against its grant and made ready for use.

use std::sync::Arc;

use url::Url;

use super::reads::{member_views, views_of};
use super::triggers::Triggers;
use super::views::Views;
use crate::api::{
    Grant, HttpUse, InvalidGrant, InvalidName, Kind, Limits, Manifest, ManifestError, Method, MetricSpec, Permission,
    Rule, Scope, UrlPrefix, WebhookType, check_manifest, split_cluster, validate_label,
};
use crate::cache::View;

/// One version of a plugin with its grant, configuration and limits: all that the host needs to know of it.
#[derive(Debug)]
pub struct ResolvedPlugin {
    /// The name that the operator runs it under.
    pub name: Arc<str>,
    /// What it asked for.
    pub manifest: Manifest,
    /// What the operator allows.
    pub grant: Grant,
    /// The operator's configuration, as JSON.
    pub config: String,
    /// What it may use.
    pub limits: Limits,
    /// What it sees of each kind that it names.
    pub views: Vec<View>,
    /// What it sees of every kind, if it has a wildcard read.
    pub wildcard: Option<View>,
    pub(crate) controllers: Vec<Triggers>,
    pub(crate) metrics: Vec<Arc<MetricSpec>>,
    asked: Grant,
    /// Those of the grant's rules for HTTP, and of the manifest's.
    prefixes: [Vec<UrlPrefix>; 2],
}

/// Why a version of a plugin may not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ResolveError {
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    Grant(#[from] InvalidGrant),
    #[error(
        "it asks for more than its grant: {}. If that is intended, add it to the grant",
        .0.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")
    )]
    NotGranted(Vec<Rule>),
    #[error("it asks for the signing key {0}. If that is intended, add it to `signingKeys` in the grant")]
    KeyNotGranted(String),
    #[error("it asks to send {0}. If that is intended, add it to `http` in the grant")]
    HttpNotGranted(HttpUse),
    #[error("it converts {0}, which concerns every namespace; grant `convert` without namespaces")]
    NarrowConversion(Kind),
}

impl ResolvedPlugin {
    /// Checks a manifest, and that the grant gives all that it asks for.
    pub fn new(
        name: &str,
        manifest: Manifest,
        grant: Grant,
        config: String,
        limits: Limits,
    ) -> Result<Self, ResolveError> {
        validate_label("plugin name", name)?;
        check_manifest(&manifest).map_err(ManifestError::Invalid)?;
        grant.validate()?;
        let asked = Grant::asked_by(&manifest);
        let lacking = grant.lacks(&asked);
        if !lacking.is_empty() {
            return Err(ResolveError::NotGranted(lacking));
        }
        if let Some(key) = manifest.signing_keys.iter().find(|key| !grant.signing_keys.contains(key)) {
            return Err(ResolveError::KeyNotGranted(key.clone()));
        }
        let prefixes = [grant.http_prefixes()?, asked.http_prefixes()?];
        for (http, wanted) in manifest.http.iter().zip(&prefixes[1]) {
            let rules = grant.http.iter().zip(&prefixes[0]).filter(|(_, prefix)| prefix.includes(wanted));
            if !http.methods.iter().all(|method| rules.clone().any(|(rule, _)| rule.methods.contains(method))) {
                return Err(ResolveError::HttpNotGranted(http.clone()));
            }
        }
        let conversions = manifest.webhooks.iter().filter(|webhook| webhook.r#type == WebhookType::Conversion);
        let is_narrow = |kind: &Kind| grant.scope(kind, None, Permission::Convert) != Some(Scope::Everywhere);
        if let Some(kind) = conversions.map(|webhook| webhook.target()).find(is_narrow) {
            return Err(ResolveError::NarrowConversion(kind));
        }
        let metrics = manifest.metrics.iter().cloned().map(Arc::new).collect();
        let mut views = views_of(&manifest, &grant).map_err(ManifestError::Invalid)?;
        let wildcard = views.extract_if(.., |view| view.kind().is_wildcard()).last();
        let controllers = manifest.controllers.iter().map(|controller| {
            Triggers::new(controller, &views, wildcard.as_ref())
                .map_err(|flaw| ManifestError::InvalidController(controller.name.clone(), flaw))
        });
        let controllers = controllers.collect::<Result<_, _>>()?;
        Ok(Self {
            name: name.into(),
            manifest,
            grant,
            config,
            limits,
            views,
            wildcard,
            controllers,
            metrics,
            asked,
            prefixes,
        })
    }

    /// Adds its views of these member clusters.
    pub fn with_members<'a>(mut self, clusters: impl IntoIterator<Item = &'a str>) -> Self {
        if self.uses_members() {
            let (manifest, grant) = (&self.manifest, &self.grant);
            self.views.extend(clusters.into_iter().flat_map(|cluster| member_views(manifest, grant, cluster)));
        }
        self
    }

    /// Whether it reads or writes member clusters.
    pub fn uses_members(&self) -> bool {
        self.asked.rules.iter().any(|rule| rule.clusters.is_some())
    }

    /// The place of the grant's first rule that allows this request of a key, if the manifest asks for it too.
    pub(crate) fn http_rule(&self, method: Method, url: &Url, namespace: Option<&str>) -> Option<usize> {
        let first = |grant: &Grant, prefixes: &[UrlPrefix]| {
            let mut rules = grant.http.iter().zip(prefixes);
            rules.position(|(rule, prefix)| rule.methods.contains(&method) && prefix.allows(url, namespace))
        };
        first(&self.asked, &self.prefixes[1]).and(first(&self.grant, &self.prefixes[0]))
    }

    /// Whether the plugin may have seen a Secret's values, a signed token or another server's answer, so that any of
    /// its output could hold a secret.
    pub fn handles_secrets(&self) -> bool {
        let is_of_secrets = |rule: &Rule| rule.api_group.is_empty() && Kind::new("v1", &rule.kind).holds_secrets();
        self.asked.rules.iter().any(is_of_secrets) || !self.asked.signing_keys.is_empty() || !self.asked.http.is_empty()
    }

    /// Whether the host has to follow discovery for it.
    pub fn needs_discovery(&self) -> bool {
        self.wildcard.is_some() || self.views.iter().any(|view| view.follows_discovery() || view.kind().is_discovery())
    }

    /// Its views before anything is discovered or listed.
    pub(crate) fn initial_views(&self) -> Views {
        Views::new(&self.views, self.wildcard.clone(), self.needs_discovery())
    }

    /// Whether the manifest asks for this verb on this very kind, and not just on every kind.
    pub(crate) fn asks_by_name(&self, kind: &Kind, subresource: Option<&str>, verb: Permission) -> bool {
        let (cluster, group) = split_cluster(kind.group());
        self.asked.rules.iter().any(|rule| {
            (&*rule.api_group, &*rule.kind, rule.subresource.as_deref()) == (group, &kind.kind, subresource)
                && rule.holds_in(cluster)
                && rule.kind != "*"
                && rule.verbs.contains(&verb)
        })
    }

    /// Whether the manifest asks for this verb.
    pub(crate) fn asks_for(&self, kind: &Kind, subresource: Option<&str>, verb: Permission) -> bool {
        self.asked.scope(kind, subresource, verb).is_some()
    }
}
