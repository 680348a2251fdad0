//! The slow half of a change: fetching, compiling and reviewing, while the running version goes on.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use trimtab_core::api::HttpRule;
use trimtab_sandbox::{Fault, FaultKind, LoadError};

use crate::access::{AccessDenial, review_access};
use crate::catalog::Origin;
use crate::manager::Manager;
use crate::signatures::Proof;
use crate::source::{Fetched, Fetcher, StateStore};
use crate::spec::{Release, Source, Spec};
use crate::version::{PluginVersion, describe};

/// One round of loading.
pub(super) struct Loader<'a> {
    pub manager: &'a Manager,
    pub name: &'a str,
    pub origin: Origin,
    pub spec: Spec,
    pub trusted: bool,
    pub store: StateStore,
    /// The versions in memory, which need no loading, but a new review.
    pub known: Vec<Arc<PluginVersion>>,
    /// The last good version, if it is not in memory.
    pub fallback: Option<Release>,
    /// What earlier rounds have found out about this very spec.
    pub findings: Findings,
}

/// What holds from one round to the next while the spec does not change.
#[derive(Clone, Default)]
pub(super) struct Findings {
    /// Each source, and the same with its digests filled in.
    pins: Vec<(Source, Source)>,
    /// The service account's last review for each version: why it may not run it, if it may not.
    reviews: Vec<(Release, Option<AccessDenial>)>,
    /// The pinned sources that the signature policy has accepted.
    verified: Vec<Source>,
}

/// What a round came to.
pub(super) struct Loaded {
    pub wanted: Result<Arc<PluginVersion>, LoadFailure>,
    pub candidate: Option<Result<Arc<PluginVersion>, LoadFailure>>,
    pub fallback: Option<Arc<PluginVersion>>,
    /// The known versions that the service account may no longer run, and why.
    pub denied: Vec<(Arc<PluginVersion>, AccessDenial)>,
    /// Whether a failure may pass by itself, as that of a registry or of RBAC may.
    pub worth_retrying: bool,
    pub findings: Findings,
}

/// Why a version could not be loaded, with all of its causes.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0:#}")]
pub(super) struct LoadFailure(Arc<anyhow::Error>);

impl LoadFailure {
    pub fn is_missing_kind(&self) -> bool {
        matches!(self.0.downcast_ref(), Some(AccessDenial::MissingKind(_)))
    }
}

/// Marks an error that only a change of the component or the spec can mend.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct Lasting(anyhow::Error);

fn lasting(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Lasting(error.into()).into()
}

impl Findings {
    /// The digests of the components that the spec names, whether or not they could be loaded.
    pub fn digests(&self) -> impl Iterator<Item = &str> {
        self.pins.iter().filter_map(|(_, pinned)| pinned.digest.as_deref())
    }

    /// What still holds after a file or a ConfigMap has changed, which says nothing of a registry or of any rights.
    pub fn after_source_change(&self) -> Self {
        let pins = self.pins.iter().filter(|(source, _)| source.oci.is_some()).cloned().collect();
        Self { pins, ..self.clone() }
    }

    fn review(&self, version: &PluginVersion) -> Option<&Option<AccessDenial>> {
        self.reviews.iter().find(|(release, _)| release.is(&version.release)).map(|(_, denial)| denial)
    }
}

impl<'a> Loader<'a> {
    pub async fn run(mut self) -> Loaded {
        let mut denied = Vec::new();
        let earlier = Findings { reviews: std::mem::take(&mut self.findings.reviews), ..Findings::default() };
        for version in self.known.clone() {
            // Without an answer, the last one stands.
            if let Some(denial) = self.denial(&version).await.ok().or_else(|| earlier.review(&version).cloned()) {
                self.findings.reviews.push((version.release.clone(), denial.clone()));
                denied.extend(denial.map(|cause| (version, cause)));
            }
        }
        let Spec { source, candidate, .. } = self.spec.clone();
        let wanted = self.load_specified(source).await;
        let is_wanted = |release: &Release| wanted.as_ref().is_ok_and(|version| version.release.is(release));
        let mut fallback = None;
        if let Some(mut release) = self.fallback.clone().filter(|release| !is_wanted(release)) {
            // A built-in is whatever this binary has under that name.
            release.source.digest.take_if(|_| release.source.builtin.is_some());
            let copy = self.without_fetching(&release.source);
            fallback = match copy {
                Some(copy) => self.prepare(copy, release).await.ok(),
                None => self.load(release).await.ok(),
            };
        }
        let candidate = match candidate {
            Some(source) => Some(self.load_specified(source).await),
            None => None,
        };

        let may_pass = |result: &Result<_>| result.as_ref().is_err_and(|error| !error.is::<Lasting>());
        let worth_retrying = !denied.is_empty() || may_pass(&wanted) || candidate.iter().any(may_pass);
        let shared = |result: Result<Arc<PluginVersion>>| result.map_err(|error| LoadFailure(error.into()));
        let (wanted, candidate, findings) = (shared(wanted), candidate.map(shared), self.findings);
        Loaded { wanted, candidate, fallback, denied, worth_retrying, findings }
    }

    /// Loads a source with the spec's configuration, and with what its files hold now.
    async fn load_specified(&mut self, source: Source) -> Result<Arc<PluginVersion>> {
        let (options, mut config) = (&self.manager.options, self.spec.config.clone());
        config.extend(options.config_files.values(&self.spec.config_from)?);
        config.extend(source.builtin.as_deref().map(options.builtin_config).unwrap_or_default());
        self.load(Release { source, config }).await
    }

    async fn load(&mut self, release: Release) -> Result<Arc<PluginVersion>> {
        let (fetcher, source) = (self.fetcher(), &release.source);
        let earlier = self.findings.pins.iter().find(|(named, _)| named == source).map(|(_, pinned)| pinned);
        let mut loaded =
            self.known.iter().map(|version| &version.release).chain(&self.fallback).map(|known| &known.source);
        let unchanged = match earlier {
            Some(pinned) => fetcher.is_unchanged(source, pinned).await.then_some(pinned),
            None => loaded.find(|pinned| source.pins(pinned)),
        };
        let fetched = match unchanged.and_then(|pinned| self.without_fetching(pinned)) {
            Some(fetched) => fetched,
            None => {
                let mut source = source.clone();
                if self.manager.options.signature_policy.is_some() && source.oci.is_some() {
                    // So that no retry downloads what would be refused again.
                    source = fetcher.fetch(&self.origin, &source, |_| true).await?.pinned;
                    self.verify(&release.source, &source).await?;
                }
                fetcher.fetch(&self.origin, &source, |digest| self.in_memory(digest).is_some()).await?
            }
        };
        self.findings.pins.retain(|(named, _)| named != source);
        self.findings.pins.push((source.clone(), fetched.pinned.clone()));
        self.prepare(fetched, release).await
    }

    fn fetcher(&self) -> Fetcher<'a> {
        let options = &self.manager.options;
        let (builtins, registry_config) = (options.builtins, options.registry_config.as_deref());
        Fetcher { client: &options.identities.of(self.name).client, builtins, registry_config }
    }

    /// Holds a component against the signature policy, with the proof on disk or else with the registry's.
    async fn verify(&mut self, named: &Source, pinned: &Source) -> Result<()> {
        let Some(policy) = &self.manager.options.signature_policy else { return Ok(()) };
        let Some((artifact, digest)) = policy.artifact_to_verify(pinned).map_err(lasting)? else { return Ok(()) };
        // With the tag that was asked for, since a signature may be for one tag only.
        let asked = Source { digest: Some(digest.to_owned()), ..named.clone() };
        if [&asked, pinned].iter().all(|source| self.findings.verified.contains(source)) {
            return Ok(());
        }
        let reference = &named.oci.as_ref().unwrap_or(artifact).reference;
        let check = |proof: &Proof| policy.verify(reference, &artifact.reference, digest, proof);
        if self.store.proof(digest).is_none_or(|proof| check(&proof).is_err()) {
            let proof = self.fetcher().registry(artifact).await?.proof().await?;
            check(&proof)?;
            self.store.save_proof(digest, &proof);
        }
        self.findings.verified.extend([asked, pinned.clone()]);
        Ok(())
    }

    fn in_memory(&self, digest: &str) -> Option<&Arc<PluginVersion>> {
        self.known.iter().find(|version| version.component.digest() == digest)
    }

    /// The component from memory, or from its copy on disk.
    fn without_fetching(&self, pinned: &Source) -> Option<Fetched> {
        let digest = pinned.digest.clone()?;
        let bytes = match self.in_memory(&digest) {
            Some(_) => None,
            None => Some(tokio::task::block_in_place(|| self.store.component(&digest))?.into()),
        };
        Some(Fetched { pinned: pinned.clone(), digest, bytes })
    }

    /// Compiles and configures a component, and holds it against the spec's grant and limits.
    async fn prepare(
        &mut self,
        Fetched { pinned, digest, bytes }: Fetched,
        release: Release,
    ) -> Result<Arc<PluginVersion>> {
        // Every component passes here, whether it comes from its source, from the disk or from memory.
        self.verify(&release.source, &pinned).await?;
        let release = Release { source: pinned, ..release };
        let version = match self.known.iter().find(|version| version.release.is(&release)) {
            Some(version) => version.clone(),
            None => {
                let component = match self.in_memory(&digest) {
                    Some(version) => version.component.clone(),
                    None => {
                        let bytes = bytes.context("the component was not fetched")?;
                        if release.source.builtin.is_none() {
                            tokio::task::block_in_place(|| self.store.save_component(&digest, &bytes));
                        }
                        self.manager.sandbox.load_as(digest, &bytes).await.map_err(|error| match error {
                            LoadError::Compiler(_) | LoadError::TooSlow(_) => error.into(),
                            _ => lasting(error),
                        })?
                    }
                };
                let described = describe(&component, &release.config, &self.spec.limits.limits()).await;
                // A starved machine can make any plugin late.
                let manifest = described.map_err(|error| match error.downcast_ref() {
                    Some(Fault { kind: FaultKind::Time, .. }) => error,
                    _ => lasting(error),
                })?;
                Arc::new(PluginVersion { component, manifest, release })
            }
        };
        version.resolve(self.name, &self.spec, self.trusted, &self.manager.options.namespaces).map_err(lasting)?;
        for key in &version.manifest.signing_keys {
            self.manager.options.identities.of(self.name).signing_keys.find(key).map_err(lasting)?;
        }
        for (value, _) in self.spec.grant.iter().flat_map(|grant| &grant.http).flat_map(HttpRule::values) {
            value
                .file
                .iter()
                .try_for_each(|name| self.manager.options.credential_files.find(name).map(drop))
                .map_err(lasting)?;
        }
        if !version.manifest.webhooks.is_empty() && self.spec.clusters.is_some() {
            return Err(lasting(anyhow!("it has webhooks, which member clusters cannot call; leave out `clusters`")));
        }
        if !version.manifest.webhooks.is_empty() && self.manager.options.webhooks.is_none() {
            return Err(lasting(anyhow!("it has webhooks, and this host serves none; pass --webhook-listen")));
        }
        let denial = match self.findings.review(&version) {
            Some(denial) => denial.clone(),
            None => self.denial(&version).await?,
        };
        self.findings.reviews.push((version.release.clone(), denial.clone()));
        denial.map_or(Ok(version), |cause| bail!(cause))
    }

    async fn denial(&self, version: &PluginVersion) -> Result<Option<AccessDenial>> {
        let (identity, account) = (self.manager.options.identities.of(self.name), self.spec.service_account.as_ref());
        match version.resolve(self.name, &self.spec, self.trusted, &self.manager.options.namespaces) {
            Ok(plugin) if self.spec.clusters.is_none() && (account.is_some() || identity.is_reviewed) => {
                review_access(&identity.client, account, &plugin).await
            }
            _ => Ok(None),
        }
    }
}
