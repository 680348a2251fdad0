//! Finding the API server, and waiting for it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tracing::warn;

use super::{Api, ApiRequest, root_cause};
use crate::backoff::Backoff;
use crate::logging::one_line;

/// As [`configure`], with `master` for the address if it is given.
pub async fn locate(kubeconfig: Option<&Path>, master: Option<&str>) -> Result<Config> {
    let mut config = configure(kubeconfig).await?;
    if let Some(master) = master {
        let url = if master.contains("://") { master.to_owned() } else { format!("https://{master}") };
        config.cluster_url = url.parse().context("--master is not a URL such as https://example.com:6443")?;
    }
    Ok(config)
}

/// Reads the first of: this file, `KUBECONFIG`, the Pod's service account, `~/.kube/config`.
pub async fn configure(kubeconfig: Option<&Path>) -> Result<Config> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let files: Vec<PathBuf> = match (kubeconfig, listed) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(list)) => {
            // Like kubectl, pass over listed files that are missing, unless they all are.
            let (present, missing): (Vec<_>, _) = std::env::split_paths(&list).partition(|file| file.exists());
            if present.is_empty() { missing } else { present }
        }
        (None, None) if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
            return Config::incluster().map_err(|error| {
                anyhow!(
                    "cannot use the Pod's service account: {}; mount its token, or pass --kubeconfig",
                    root_cause(&error)
                )
            });
        }
        (None, None) => match std::env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()) {
            Some(file) => vec![file],
            None => bail!(
                "found no kubeconfig; pass --kubeconfig, set KUBECONFIG, or try `trimtab dev` for a local cluster"
            ),
        },
    };
    let unusable = |file: &Path, error: &(dyn std::error::Error + 'static)| {
        // Only the first line: a parser's further lines quote the file, credentials included.
        let cause = root_cause(error);
        let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("cannot use the kubeconfig {}: {cause}; correct it, or pass another with --kubeconfig", file.display())
    };
    let mut merged = Kubeconfig::default();
    for file in &files {
        merged =
            Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(|error| unusable(file, &error))?;
    }
    let first = files.first().context("KUBECONFIG names no file")?;
    Config::from_custom_kubeconfig(merged, &KubeConfigOptions::default()).await.map_err(|error| unusable(first, &error))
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
