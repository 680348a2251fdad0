//! Finding the API server, and the credentials for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use http::Uri;
use jiff::Timestamp;
use kube::Config;
use kube::config::Kubeconfig;
use serde_json::json;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::kubeconfig;
use trimtab_core::text::one_line;

use super::credentials::{read_credential_files, run_exec_plugin};
use crate::cause::root_cause;

/// An API server, the credentials for it, and where to look for newer ones.
#[derive(Clone)]
pub struct Login {
    /// With the credentials themselves, in place of files and plugins.
    pub config: Config,
    pub(crate) source: LoginSource,
    /// Of the settings before any plugin had run.
    pub(crate) digest: [u8; 32],
    /// When an exec plugin's credentials end.
    pub(crate) expires: Option<Timestamp>,
}

/// Where the settings are read from.
#[derive(Clone)]
pub(crate) struct LoginSource {
    /// None stands for the Pod's service account, unless there is a Secret.
    files: Vec<PathBuf>,
    /// The name of the Secret that the kubeconfig came from.
    secret: Option<String>,
    /// What they held when they were last read.
    merged: Arc<Kubeconfig>,
    /// The one that was first used, so that `kubectl config use-context` does not move a running host.
    context: Option<String>,
    master: Option<Uri>,
    /// Whether to do without gzip, whatever the kubeconfig says.
    pub(crate) is_uncompressed: bool,
}

impl Login {
    /// Asks for no gzip, which near the API server costs both sides more than it saves.
    pub fn uncompressed(mut self) -> Self {
        self.source.is_uncompressed = true;
        self
    }

    /// Reads the first of: this file, `KUBECONFIG`, the Pod's service account, `~/.kube/config`.
    /// `master` replaces the address, if it is given.
    pub async fn load(kubeconfig: Option<&Path>, master: Option<&str>) -> Result<Self> {
        let master = master.map(kubeconfig::url).transpose().context("cannot use --master")?;
        let mut source = LoginSource {
            files: files(kubeconfig)?,
            secret: None,
            merged: Arc::default(),
            context: None,
            master,
            is_uncompressed: false,
        };
        source.read_kubeconfigs()?;
        let config = source.config()?;
        source.log_in(config).await
    }

    /// Reads the kubeconfig in this Secret, which may run no command and name no file.
    pub async fn from_secret(name: &str, text: &str) -> Result<Self> {
        let (files, merged, context, master) = Default::default();
        let mut source =
            LoginSource { files, secret: Some(name.to_owned()), merged, context, master, is_uncompressed: false };
        source.merged = kubeconfig::self_contained(text).map_err(|error| source.unusable(&error))?.into();
        let config = source.config()?;
        source.log_in(config).await
    }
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

impl LoginSource {
    /// Takes in what the kubeconfigs say now.
    pub(crate) fn read_kubeconfigs(&mut self) -> Result<()> {
        let is_first = self.context.is_none();
        // A pipe can be read only once.
        if self.secret.is_some() || (!is_first && self.files.iter().any(|file| file.exists() && !file.is_file())) {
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
    pub(crate) fn config(&mut self) -> Result<Config> {
        self.settings().map_err(|error| self.unusable(&error))
    }

    fn settings(&mut self) -> Result<Config> {
        let merged = &self.merged;
        let mut config = if self.files.is_empty() && self.secret.is_none() {
            let mut config = Config::incluster().map_err(|error| anyhow!(root_cause(&error)))?;
            config.cluster_url = self.master.clone().unwrap_or(config.cluster_url);
            config
        } else {
            let first = self.context.clone().filter(|name| kubeconfig::context(merged, name).is_some());
            let name = first.or(merged.current_context.clone()).context("it has no current-context")?;
            kubeconfig::settings(merged, self.context.insert(name), self.master.as_ref())?
        };
        read_credential_files(&mut config.auth_info)?;
        Ok(config)
    }

    /// Runs the exec plugin of its [settings](Self::config), if it has one.
    pub(crate) async fn log_in(self, mut config: Config) -> Result<Login> {
        let digest = settings_digest(&config);
        let expires = run_exec_plugin(&mut config.auth_info).await.map_err(|error| self.unusable(&error))?;
        Ok(Login { config, source: self, digest, expires })
    }

    /// The error that names it as the cause.
    pub(crate) fn unusable(&self, error: &anyhow::Error) -> anyhow::Error {
        match &self.secret {
            Some(name) => anyhow!(
                "cannot use the kubeconfig in the Secret {name}: {}; correct it",
                one_line(&format!("{error:#}"))
            ),
            None => unusable(self.files.first(), error),
        }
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
pub(crate) fn settings_digest(config: &Config) -> [u8; 32] {
    let Config { cluster_url, proxy_url, root_cert, tls_server_name, accept_invalid_certs, auth_info, .. } = config;
    let urls = format!("{cluster_url} {proxy_url:?}");
    let mut settings = json!([urls, root_cert, tls_server_name, accept_invalid_certs, auth_info]);
    // Some are hash maps, whose order changes from one reading to the next.
    settings.sort_all_objects();
    Sha256::digest(settings.to_string()).into()
}
