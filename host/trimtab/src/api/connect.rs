//! Finding the API server, and waiting for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use http::Uri;
use jiff::Timestamp;
use kube::Config;
use kube::config::Kubeconfig;
use serde_json::json;
use tracing::warn;

use super::{Api, ApiRequest, credentials, kubeconfig, root_cause};
use crate::backoff::Backoff;
use crate::logging::one_line;

/// An API server, the credentials for it, and where to look for newer ones.
#[derive(Clone)]
pub struct Login {
    /// With the credentials themselves, in place of files and plugins.
    pub config: Config,
    pub(super) source: Source,
    /// Of the settings before any plugin had run.
    pub(super) digest: String,
    /// When an exec plugin's credentials end.
    pub(super) expires: Option<Timestamp>,
}

/// Where the settings are read from.
#[derive(Clone)]
pub(super) struct Source {
    /// None stands for the Pod's service account.
    files: Vec<PathBuf>,
    /// What they held when they were last read.
    merged: Arc<Kubeconfig>,
    /// The one that was first used, so that `kubectl config use-context` does not move a running host.
    context: Option<String>,
    master: Option<Uri>,
}

/// As [`configure`], with `master` for the address if it is given.
pub async fn locate(kubeconfig: Option<&Path>, master: Option<&str>) -> Result<Login> {
    let master = master.map(kubeconfig::url).transpose().context("cannot use --master")?;
    let mut source = Source { files: files(kubeconfig)?, merged: Arc::default(), context: None, master };
    source.read_kubeconfigs()?;
    let config = source.config()?;
    source.log_in(config).await
}

/// Reads the first of: this file, `KUBECONFIG`, the Pod's service account, `~/.kube/config`.
pub async fn configure(kubeconfig: Option<&Path>) -> Result<Login> {
    locate(kubeconfig, None).await
}

fn files(kubeconfig: Option<&Path>) -> Result<Vec<PathBuf>> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    Ok(match (kubeconfig, listed) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(list)) => {
            // Like kubectl, pass over listed files that are missing, unless they all are.
            let (present, missing): (Vec<_>, _) = std::env::split_paths(&list).partition(|file| file.exists());
            if present.is_empty() { missing } else { present }
        }
        (None, None) if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => Vec::new(),
        (None, None) => match std::env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()) {
            Some(file) => vec![file],
            None => bail!(
                "found no kubeconfig; pass --kubeconfig, set KUBECONFIG, or try `trimtab dev` for a local cluster"
            ),
        },
    })
}

impl Source {
    /// Takes in what the kubeconfigs say now.
    pub(super) fn read_kubeconfigs(&mut self) -> Result<()> {
        let is_first = self.context.is_none();
        // A pipe can be read only once.
        if !is_first && self.files.iter().any(|file| file.exists() && !file.is_file()) {
            return Ok(());
        }
        let mut merged = Kubeconfig::default();
        for file in &self.files {
            let next = kubeconfig::read(file).map_err(|error| unusable(Some(file), &error))?;
            for field in kubeconfig::unknown_fields(&next).iter().filter(|_| is_first) {
                // No error, since a later kubectl may have written it. Not every command has a log.
                let message =
                    format!("the kubeconfig {} has the unknown field {field}, which has no effect", file.display());
                if tracing::dispatcher::has_been_set() { warn!("{message}") } else { eprintln!("warning: {message}") }
            }
            merged = merged.merge(next).map_err(|error| unusable(Some(file), &error.into()))?;
        }
        self.merged = Arc::new(merged);
        Ok(())
    }

    /// The client's settings, with what the files of tokens and certificates hold now.
    pub(super) fn config(&mut self) -> Result<Config> {
        self.settings().map_err(|error| self.unusable(&error))
    }

    fn settings(&mut self) -> Result<Config> {
        let merged = &self.merged;
        let mut config = if self.files.is_empty() {
            let mut config = Config::incluster().map_err(|error| anyhow!(root_cause(&error)))?;
            config.cluster_url = self.master.clone().unwrap_or(config.cluster_url);
            config
        } else {
            let first = self.context.clone().filter(|name| kubeconfig::context(merged, name).is_some());
            let name = first.or(merged.current_context.clone()).context("it has no current-context")?;
            kubeconfig::settings(merged, self.context.insert(name), self.master.as_ref())?
        };
        credentials::read_files(&mut config.auth_info)?;
        Ok(config)
    }

    /// Runs the exec plugin of its [settings](Self::config), if it has one.
    pub(super) async fn log_in(self, mut config: Config) -> Result<Login> {
        let digest = digest(&config);
        let expires = credentials::run_plugin(&mut config.auth_info).await.map_err(|error| self.unusable(&error))?;
        Ok(Login { config, source: self, digest, expires })
    }

    /// The error that names it as the cause.
    pub(super) fn unusable(&self, error: &anyhow::Error) -> anyhow::Error {
        unusable(self.files.first(), error)
    }
}

fn unusable(file: Option<&PathBuf>, error: &anyhow::Error) -> anyhow::Error {
    let cause = one_line(&format!("{error:#}"));
    match file.map(|file| file.display()) {
        Some(file) => {
            anyhow!("cannot use the kubeconfig {file}: {cause}; correct it, or pass another with --kubeconfig")
        }
        None => anyhow!("cannot use the Pod's service account: {cause}; mount its token, or pass --kubeconfig"),
    }
}

/// Differs whenever a client would.
pub(super) fn digest(config: &Config) -> String {
    let Config { cluster_url, proxy_url, root_cert, tls_server_name, accept_invalid_certs, auth_info, .. } = config;
    let urls = format!("{cluster_url} {proxy_url:?}");
    let mut settings = json!([urls, root_cert, tls_server_name, accept_invalid_certs, auth_info]);
    // Some are hash maps, whose order changes from one reading to the next.
    settings.sort_all_objects();
    trimtab_sandbox::digest(settings.to_string().as_bytes())
}

/// Returns once the API server is ready, or with what waiting will not mend.
pub async fn wait_until_up(api: &Api) -> Result<()> {
    let mut backoff = Backoff::up_to(Duration::from_secs(2));
    let mut announced = false;
    loop {
        let Err(refusal) = api.send(&ApiRequest::get("/readyz")).await.into_result() else { return Ok(()) };
        let (url, cause) = (&api.url, one_line(refusal.message()));
        match refusal.code {
            401 => {
                bail!("the API server at {url} refused the credentials (401 Unauthorized); check the kubeconfig's user")
            }
            // Up, and particular about who may ask.
            403 => return Ok(()),
            400 | 404 => {
                bail!("{url} does not answer like an API server ({}); check the kubeconfig's server", refusal.code)
            }
            0 if cause.contains("certificate") => {
                bail!("the certificate of {url} is not trusted: {cause}; check the kubeconfig's certificate-authority")
            }
            _ if std::mem::replace(&mut announced, true) => {}
            0 => warn!("waiting for the API server at {url}: {cause}"),
            _ => warn!("waiting for the API server at {url}: it is not ready"),
        }
        backoff.pause().await;
    }
}
