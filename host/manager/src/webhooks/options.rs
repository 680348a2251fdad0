//! The host's settings for webhooks.

use std::path::PathBuf;
use std::time::Duration;

use crate::spec::Reference;

/// How the API server reaches the host's webhooks, and trusts them.
#[derive(Clone, Debug)]
pub struct WebhookOptions {
    /// Where it finds them.
    pub address: WebhookAddress,
    /// Where their certificate comes from.
    pub certificate: CertificateSource,
    /// Tells this host's configurations from those of other hosts. Its replicas have the same.
    pub owner: String,
    /// The namespaces that the host needs in order to start.
    pub exempt_namespaces: Vec<String>,
}

/// Where the API server finds the webhooks.
#[derive(Clone, Debug)]
pub enum WebhookAddress {
    /// At port 443 of a Service.
    Service(Reference),
    /// Below a URL.
    Url(reqwest::Url),
}

/// Where the webhooks' certificate comes from.
#[derive(Clone, Debug)]
pub enum CertificateSource {
    /// A folder with `tls.crt`, `tls.key` and `ca.crt`.
    Folder(PathBuf),
    /// The host issues it.
    Issued {
        /// Where its replicas share it. Without one, it is kept in memory.
        secret: Option<Reference>,
        /// How long each is served.
        period: Duration,
    },
}

impl WebhookAddress {
    /// The name that the API server expects in the certificate.
    pub(super) fn host(&self) -> String {
        match self {
            Self::Service(Reference { namespace, name }) => format!("{name}.{namespace}.svc"),
            Self::Url(url) => url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned(),
        }
    }
}
