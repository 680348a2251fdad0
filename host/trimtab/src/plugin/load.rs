//! The slow half of a change: fetching, compiling and reviewing, while the running version goes on.

use std::sync::Arc;

use anyhow::{Context, Result};
use trimtab_sandbox::{Fault, FaultKind};

use super::code::{Code, describe};
use super::document::{Source, Spec};
use super::fetch::{Fetched, fetch};
use super::kept::Kept;
use super::status::Release;
use super::{Origin, Services, review};

/// One round of loading.
pub struct Load<'a> {
    pub services: &'a Services,
    pub name: &'a str,
    pub origin: Origin,
    pub spec: Spec,
    pub trusted: bool,
    pub kept: Kept,
    /// The versions in memory, which need no loading, but a new review.
    pub known: Vec<Arc<Code>>,
    /// The last good version, if it is not in memory.
    pub fallback: Option<Release>,
}

/// What a round came to.
pub struct Loaded {
    pub wanted: Result<Arc<Code>, String>,
    pub candidate: Option<Result<Arc<Code>, String>>,
    pub fallback: Option<Arc<Code>>,
    /// The known versions that the service account may no longer run, and why.
    pub denied: Vec<(Arc<Code>, String)>,
    /// Whether a failure may pass by itself, as that of a registry or of RBAC may.
    pub worth_retrying: bool,
}

/// Marks an error that only a change of the component or the spec can mend.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct Lasting(anyhow::Error);

impl Load<'_> {
    pub async fn run(self) -> Loaded {
        let mut denied = Vec::new();
        for code in &self.known {
            // Without an answer, the last one stands.
            denied.extend(self.denial(code).await.ok().flatten().map(|cause| (code.clone(), cause)));
        }
        let release = |source: &Source| Release { source: source.clone(), config: self.spec.config.clone() };
        let wanted = self.load(release(&self.spec.source), None).await;
        let is_wanted = |release: &Release| wanted.as_ref().is_ok_and(|code| code.release.is(release));
        let mut fallback = None;
        if let Some(mut release) = self.fallback.clone().filter(|release| !is_wanted(release)) {
            // A built-in is whatever this binary has under that name.
            release.source.digest.take_if(|_| release.source.builtin.is_some());
            let copy = release.source.digest.as_ref().and_then(|digest| self.kept.component(digest));
            fallback = self.load(release, copy).await.ok();
        }
        let candidate = match &self.spec.candidate {
            Some(source) => Some(self.load(release(source), None).await),
            None => None,
        };

        let may_pass = |result: &Result<_>| result.as_ref().is_err_and(|error| !error.is::<Lasting>());
        let worth_retrying = !denied.is_empty() || may_pass(&wanted) || candidate.iter().any(may_pass);
        let text = |result: Result<Arc<Code>>| result.map_err(|error| format!("{error:#}"));
        Loaded { wanted: text(wanted), candidate: candidate.map(text), fallback, denied, worth_retrying }
    }

    async fn load(&self, Release { source, config }: Release, copy: Option<Vec<u8>>) -> Result<Arc<Code>> {
        let known = |digest: &str| self.known.iter().find(|code| code.component.digest() == digest);
        let Fetched { pinned, digest, bytes } = match copy.zip(source.digest.clone()) {
            Some((copy, digest)) => Fetched { pinned: source, digest, bytes: Some(copy.into()) },
            None => fetch(&self.services.api, &self.origin, &source, |digest| known(digest).is_some()).await?,
        };
        let release = Release { source: pinned, config };
        let lasting = |error: anyhow::Error| anyhow::Error::new(Lasting(error));
        let code = match self.known.iter().find(|code| code.release.is(&release)) {
            Some(code) => code.clone(),
            None => {
                let component = match known(&digest) {
                    Some(code) => code.component.clone(),
                    None => {
                        let bytes = bytes.context("the component was not fetched")?;
                        let component =
                            self.services.sandbox.load(&bytes).await.map_err(|error| lasting(error.into()))?;
                        if release.source.builtin.is_none() {
                            tokio::task::block_in_place(|| self.kept.save_component(&digest, &bytes));
                        }
                        component
                    }
                };
                let described = describe(&component, &release.config, &self.spec.limits.limits()).await;
                // A starved machine can make any plugin late.
                let manifest = described.map_err(|error| match error.downcast_ref() {
                    Some(Fault { kind: FaultKind::Time, .. }) => error,
                    _ => lasting(error),
                })?;
                Arc::new(Code { component, manifest, release })
            }
        };
        code.contract(self.name, &self.spec, self.trusted, &self.services.namespaces)
            .map_err(|cause| lasting(anyhow::Error::msg(cause)))?;
        self.denial(&code).await?.map_or(Ok(code), |cause| Err(anyhow::Error::msg(cause)))
    }

    async fn denial(&self, code: &Code) -> Result<Option<String>> {
        match (
            &self.spec.service_account,
            code.contract(self.name, &self.spec, self.trusted, &self.services.namespaces),
        ) {
            (Some(account), Ok(contract)) => review::denial(&self.services.api, account, &contract).await,
            _ => Ok(None),
        }
    }
}
