//! The logins of a Docker configuration, and which of them are for a reference. They match as for the kubelet.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];
/// Each costs a registry's refusal.
const MAX_TRIED: usize = 8;
const HELPER_PATIENCE: Duration = Duration::from_secs(60);

/// The logins in a Docker configuration file or a pull secret.
#[derive(Default, Deserialize)]
pub struct Credentials {
    #[serde(default)]
    auths: BTreeMap<String, Entry>,
    #[serde(default, rename = "credHelpers")]
    helpers: BTreeMap<String, String>,
    #[serde(default, rename = "credsStore")]
    store: Option<String>,
    /// Why a credential helper gave no login.
    #[serde(skip)]
    helper_failure: Option<String>,
}

#[derive(Default, Deserialize)]
struct Entry {
    username: Option<String>,
    password: Option<String>,
    auth: Option<String>,
    registrytoken: Option<String>,
    identitytoken: Option<String>,
}

/// What to tell a registry.
pub(super) struct RegistryLogin {
    pub auth: RegistryAuth,
    /// Which one it is, as a clause for messages.
    pub account: String,
}

impl Credentials {
    /// The parser's error is dropped, since it could quote a password.
    pub fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok()
    }

    /// Reads a Docker configuration, and asks its credential helper for this reference's login. Only a file that
    /// whoever runs Trimtab has named is read so: a pull secret must not be able to run a program.
    pub async fn read(file: &Path, reference: &str) -> Result<Self> {
        let json = tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))?;
        let mut this =
            Self::parse(&json).with_context(|| format!("{} is not a Docker configuration", file.display()))?;
        let Ok(reference) = reference.trim_start_matches("oci://").parse::<Reference>() else { return Ok(this) };
        let registry = reference.registry();
        let server = if DOCKER_HUB.contains(&registry) { "https://index.docker.io/v1/" } else { registry }.to_owned();
        let Some(helper) = this.helpers.get(&server).or(this.store.as_ref()).filter(|name| !name.is_empty()) else {
            return Ok(this);
        };
        let (program, config) = (format!("docker-credential-{helper}"), json!({"credsStore": helper}).to_string());
        let asked = spawn_blocking(move || get_credential_from_reader(config.as_bytes(), &server));
        // What it prints could hold a secret.
        let failure = match tokio::time::timeout(HELPER_PATIENCE, asked).await {
            Ok(Ok(Ok(DockerCredential::UsernamePassword(username, password)))) => {
                let entry = Entry { username: Some(username), password: Some(password), ..Entry::default() };
                this.auths.insert(registry.to_owned(), entry);
                return Ok(this);
            }
            Ok(Ok(Ok(DockerCredential::IdentityToken(_)))) => "gave an identity token, which is not supported",
            Ok(Ok(Err(CredentialRetrievalError::HelperCommunicationError))) => "cannot be run",
            Ok(_) => "gave none",
            Err(_) => "did not answer in time",
        };
        this.helper_failure = Some(format!("no login was used, since {program} {failure}"));
        Ok(this)
    }

    /// What to try, the most specific first. If no login is usable, the only one is anonymous.
    pub(super) fn logins_for(&self, reference: &Reference) -> Vec<RegistryLogin> {
        let entries = self.auths.iter().map(|(address, entry)| (split(address), entry));
        let mut matches: Vec<_> = entries.filter(|((host, path), _)| is_for(host, path, reference)).collect();
        matches.sort_by_key(|((host, path), _)| (Reverse(path.len()), host.matches('*').count()));
        let name = |(host, path): &(&str, &str)| format!("{host}/{path}").trim_end_matches('/').to_owned();
        let usable = matches.iter().filter_map(|(address, entry)| {
            Some(RegistryLogin { auth: entry.auth()?, account: format!("the login for {} was used", name(address)) })
        });
        let logins: Vec<_> = usable.take(MAX_TRIED).collect();
        if !logins.is_empty() {
            return logins;
        }
        let account = match matches.first() {
            _ if let Some(failure) = &self.helper_failure => failure.clone(),
            Some((address, _)) => format!(
                "no login was used, since the entry for {} has no password; a pull secret cannot use credential \
                 helpers, and identity tokens are not supported",
                name(address)
            ),
            None if self.auths.is_empty() => "no login was given".to_owned(),
            None => format!("no login matches {}/{}", reference.registry(), reference.repository()),
        };
        vec![RegistryLogin { auth: RegistryAuth::Anonymous, account }]
    }
}

impl Entry {
    fn auth(&self) -> Option<RegistryAuth> {
        if let Some(token) = self.registrytoken.clone().filter(|token| !token.is_empty()) {
            return Some(RegistryAuth::Bearer(token));
        }
        let joined = self.auth.as_ref().and_then(|auth| String::from_utf8(STANDARD.decode(auth).ok()?).ok());
        let joined = joined.as_ref().and_then(|joined| joined.split_once(':'));
        let (user, password) = joined.or(self.username.as_deref().zip(self.password.as_deref()))?;
        // Docker keeps the user's name beside an identity token.
        let is_only_a_name = password.is_empty() && self.identitytoken.is_some();
        (!is_only_a_name).then(|| RegistryAuth::Basic(user.to_owned(), password.to_owned()))
    }
}

/// An entry's host and path, without the scheme and the API's version.
fn split(address: &str) -> (&str, &str) {
    let address = address.trim_start_matches("https://").trim_start_matches("http://");
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    match path.split_once('/').unwrap_or((path, "")) {
        ("v1" | "v2", rest) => (host, rest),
        _ => (host, path),
    }
}

fn is_for(host: &str, path: &str, reference: &Reference) -> bool {
    let is_hub = [host, reference.registry()].iter().all(|name| DOCKER_HUB.contains(name));
    let ((pattern, port), (labels, wanted_port)) = (labels_and_port(host), labels_and_port(reference.registry()));
    let is_host = port == wanted_port
        && pattern.len() == labels.len()
        && pattern.iter().zip(labels).all(|(pattern, label)| fits(pattern, label));
    (is_hub || is_host) && format!("{}/", reference.repository()).starts_with(path)
}

fn labels_and_port(host: &str) -> (Vec<&str>, &str) {
    let (name, port) = host.rsplit_once(':').unwrap_or((host, ""));
    (name.split('.').collect(), port)
}

/// A `*` stands for any part of one label.
fn fits(pattern: &str, label: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == label };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = label.strip_prefix(start).and_then(|label| label.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The addresses whose logins are tried, in their order.
    fn tried(addresses: &[&str], reference: &str) -> Vec<String> {
        let auths = addresses.iter().map(|it| (it.to_string(), serde_json::json!({"username": it, "password": "x"})));
        let config = serde_json::json!({"auths": auths.collect::<serde_json::Map<_, _>>()});
        let logins = Credentials::parse(config.to_string().as_bytes()).unwrap().logins_for(&reference.parse().unwrap());
        let user = |login: RegistryLogin| if let RegistryAuth::Basic(user, _) = login.auth { Some(user) } else { None };
        logins.into_iter().filter_map(user).collect()
    }

    #[test]
    fn the_most_specific_login_comes_first() {
        let all = ["*.io", "quay.io", "quay.io/team-a", "quay.io/team-b", "quay.io/team-b/plugin"];
        assert_eq!(tried(&all, "quay.io/team-b/plugin:1"), [all[4], all[3], all[1], all[0]]);
    }

    #[test]
    fn a_login_goes_only_where_its_address_says() {
        for (address, reference, matches) in [
            ("*.example.com", "eu.example.com/a", true),
            ("*.example.com", "example.com/a", false),
            ("*.example.com", "a.eu.example.com/a", false),
            ("*.example.com", "eu.example.com:5000/a", false),
            ("example.*:5000", "example.org:5000/a", true),
            ("app*-*.example.com", "app1-eu.example.com/a", true),
            ("app*-*.example.com", "app1.example.com/a", false),
            ("example.com", "example.com.example.org/a", false),
            ("https://example.com/v2/", "example.com/a", true),
            ("http://example.com/v1/team/", "example.com/team/a", true),
            ("example.com/team", "example.com/other/a", false),
            ("https://index.docker.io/v1/", "team/a", true),
            ("docker.io/team", "index.docker.io/team/a", true),
            ("https://index.docker.io/v1/", "example.com/a", false),
            ("", "example.com/a", false),
        ] {
            assert_eq!(!tried(&[address], reference).is_empty(), matches, "{address} for {reference}");
        }
    }
}
