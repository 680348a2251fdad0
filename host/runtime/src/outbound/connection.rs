//! The HTTP client of one rule, and the addresses that it may connect to.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, Identity, redirect, retry};
use trimtab_client::{ApiRequest, ScopedClient};
use trimtab_core::api::{HttpRule, Key, is_allowed_address, service_of};

use super::values::{Values, ask, core_path};

/// The authorities, the client's certificate and its key.
type Pems = [Option<String>; 3];

/// It shares nothing with the client of the API server, and is made anew when its certificates change.
#[derive(Default)]
pub(super) struct Connections(Mutex<Option<(Pems, Client)>>);

impl Connections {
    pub async fn client(&self, rule: &HttpRule, values: &Values) -> Result<Client> {
        let own = rule.client_certificate.as_ref();
        let pems = [
            values.read_optional(rule.ca_bundle.as_ref()).await?,
            values.read_optional(own.map(|own| &own.certificate)).await?,
            values.read_optional(own.map(|own| &own.key)).await?,
        ];
        let mut current = self.0.lock();
        if let Some((_, client)) = current.as_ref().filter(|(known, _)| *known == pems) {
            return Ok(client.clone());
        }
        let client = build(&pems, Resolver { cluster: values.client.clone(), ranges: rule.ranges()?.into() })?;
        Ok(current.insert((pems, client)).1.clone())
    }
}

fn build([authorities, certificate, key]: &Pems, resolver: Resolver) -> Result<Client> {
    trimtab_client::install_tls_provider();
    // A proxy would resolve names itself, and so pass the check of addresses by.
    let mut builder = Client::builder().no_proxy().redirect(redirect::Policy::none()).retry(retry::never());
    builder = builder.no_gzip().dns_resolver(resolver).pool_max_idle_per_host(4);
    if let Some(pem) = authorities {
        let authorities = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
        ensure!(!authorities.is_empty(), "the caBundle holds no certificate in PEM");
        builder = builder.tls_certs_only(authorities);
    }
    if let Some((certificate, key)) = certificate.as_ref().zip(key.as_ref()) {
        let identity = Identity::from_pem(format!("{certificate}\n{key}\n").as_bytes()).ok();
        builder = builder.identity(identity.context("the clientCertificate needs a certificate and a key in PEM")?);
    }
    builder.user_agent(concat!("trimtab/", env!("CARGO_PKG_VERSION"))).build().context("cannot set up TLS")
}

/// The client connects to just what this returns, so a name cannot change its answer after the check.
#[derive(Clone)]
struct Resolver {
    cluster: Arc<ScopedClient>,
    ranges: Arc<[IpNet]>,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move {
            let addresses = resolver.allowed_addresses(name.as_str()).await.map_err(|error| format!("{error:#}"))?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

impl Resolver {
    async fn allowed_addresses(&self, host: &str) -> Result<Vec<IpAddr>> {
        let service = service_of(host);
        let found = match &service {
            Some(service) => self.cluster_ips(service).await,
            None => async { Ok(tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect()) }.await,
        };
        let is_allowed =
            |it: &IpAddr| (service.is_some() && self.ranges.is_empty()) || is_allowed_address(*it, &self.ranges);
        let (allowed, refused): (Vec<_>, Vec<_>) =
            found.with_context(|| format!("cannot resolve {host}"))?.into_iter().partition(is_allowed);
        ensure!(
            !allowed.is_empty(),
            "{host} resolves to {refused:?}; if that is intended, add it to the rule's `addresses`"
        );
        Ok(allowed)
    }

    /// The host does not use the cluster's DNS, which depends on its own controllers.
    async fn cluster_ips(&self, Key { namespace, name }: &Key) -> Result<Vec<IpAddr>> {
        let namespace = namespace.as_deref().unwrap_or_default();
        ensure!(
            (namespace, &**name) != ("default", "kubernetes"),
            "it is the API server, which takes requests, not `http`"
        );
        let service = ask(&self.cluster, ApiRequest::get(core_path(namespace, &["services", name]))).await?;
        let addresses = service["spec"]["clusterIPs"].as_array().into_iter().flatten();
        let addresses: Vec<_> = addresses.filter_map(|address| address.as_str()?.parse().ok()).collect();
        ensure!(!addresses.is_empty(), "the Service has no cluster IP; name one that is neither headless nor external");
        Ok(addresses)
    }
}
