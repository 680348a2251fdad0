//! Finding the API server, and waiting for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tracing::warn;

use super::{Api, ApiRequest, root_cause};
use crate::backoff::Backoff;
use crate::logging::one_line;
use crate::yaml;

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
        // The client library panics on UTF-16 that was cut short.
        let text = std::fs::read(file).and_then(|bytes| yaml::decode(&bytes).map_err(std::io::Error::other));
        text.map_err(|error| unusable(file, &error))?;
        let next = Kubeconfig::read_from(file).map_err(|error| unusable(file, &error))?;
        for field in unknown_fields(&next) {
            // No error, since a later kubectl may have written it. Not every command has a log.
            let message =
                format!("the kubeconfig {} has the unknown field {field}, which has no effect", file.display());
            if tracing::dispatcher::has_been_set() { warn!("{message}") } else { eprintln!("warning: {message}") }
        }
        merged = merged.merge(next).map_err(|error| unusable(file, &error))?;
    }
    let first = files.first().context("KUBECONFIG names no file")?;
    Config::from_custom_kubeconfig(merged, &KubeConfigOptions::default()).await.map_err(|error| unusable(first, &error))
}

/// The fields that the client library passes over, such as `clusters.cluster.sever`.
fn unknown_fields(config: &Kubeconfig) -> BTreeSet<String> {
    let mut places = vec![("", &config.other)];
    places.extend(config.preferences.iter().map(|preferences| ("preferences.", &preferences.other)));
    for named in &config.clusters {
        places.push(("clusters.", &named.other));
        places.extend(named.cluster.iter().map(|cluster| ("clusters.cluster.", &cluster.other)));
    }
    for named in &config.contexts {
        places.push(("contexts.", &named.other));
        places.extend(named.context.iter().map(|context| ("contexts.context.", &context.other)));
    }
    for named in &config.auth_infos {
        places.push(("users.", &named.other));
        for user in named.auth_info.iter() {
            places.push(("users.user.", &user.other));
            places.extend(user.exec.iter().map(|exec| ("users.user.exec.", &exec.other)));
            places.extend(user.auth_provider.iter().map(|provider| ("users.user.auth-provider.", &provider.other)));
        }
    }
    // Only the first word: without its space, `token:SECRET` is all one name.
    let word =
        |name: &str| name.chars().take_while(|c| c.is_alphanumeric() || "-_".contains(*c)).take(32).collect::<String>();
    places
        .into_iter()
        .flat_map(|(place, other)| other.keys().map(move |name| format!("{place}{}", word(name))))
        .collect()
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
