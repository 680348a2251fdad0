//! The flags for plugins' webhooks.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Url;
use trimtab_manager::{CertificateSource, Reference, WebhookAddress, WebhookOptions};

use crate::cli::parse::{label, long_duration, reference};

#[derive(clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookFlags {
    /// Where to serve plugins' webhooks, over TLS.
    #[arg(long, value_name = "ADDR")]
    pub webhook_listen: Option<SocketAddr>,
    /// The Service whose port 443 leads there. Its namespace is exempt from every webhook, as kube-system is.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = reference, requires = "webhook_listen")]
    webhook_service: Option<Reference>,
    /// Or else the URL that leads there [default: that of --webhook-listen].
    #[arg(long, value_name = "URL", requires = "webhook_listen", conflicts_with = "webhook_service")]
    webhook_url: Option<Url>,
    /// A folder with tls.crt, tls.key and ca.crt, as cert-manager makes them [default: the host issues a certificate].
    #[arg(long, value_name = "DIR", requires = "webhook_listen")]
    webhook_cert_dir: Option<PathBuf>,
    /// Where replicas share the certificate that they issue [default: NAME-tls beside the Service, else in memory].
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = reference, conflicts_with = "webhook_cert_dir")]
    webhook_secret: Option<Reference>,
    /// How long each such certificate is served.
    #[arg(long, value_name = "DURATION", value_parser = long_duration, default_value = "720h")]
    webhook_rotation_period: Duration,
    /// Tells this host's webhook configurations from those of other hosts in the cluster.
    #[arg(long, value_name = "NAME", value_parser = label, default_value = "trimtab")]
    webhook_owner: String,
}

impl WebhookFlags {
    /// What they say, if webhooks are to be served at this address.
    pub fn options(&self, listening: SocketAddr) -> Result<WebhookOptions> {
        let service = self.webhook_service.as_ref();
        let address = match (service, &self.webhook_url) {
            (Some(service), _) => WebhookAddress::Service(service.clone()),
            (_, Some(url)) => {
                ensure!(url.scheme() == "https" && url.query().is_none(), "--webhook-url must be https, with no query");
                WebhookAddress::Url(url.clone())
            }
            _ => {
                ensure!(
                    !listening.ip().is_unspecified(),
                    "{listening} is no address to call; pass --webhook-service or --webhook-url"
                );
                WebhookAddress::Url(format!("https://{listening}").parse()?)
            }
        };
        let period = self.webhook_rotation_period;
        ensure!(period >= Duration::from_secs(1), "--webhook-rotation-period must be at least 1s");
        let beside_service =
            service.map(|service| Reference { name: format!("{}-tls", service.name), ..service.clone() });
        let issued = CertificateSource::Issued { secret: self.webhook_secret.clone().or(beside_service), period };
        let own = service.map(|service| service.namespace.clone()).filter(|own| own != "kube-system");
        Ok(WebhookOptions {
            address,
            certificate: self.webhook_cert_dir.clone().map_or(issued, CertificateSource::Folder),
            owner: self.webhook_owner.clone(),
            exempt_namespaces: own.into_iter().chain(["kube-system".to_owned()]).collect(),
        })
    }
}
