//! Services and the Pods behind them, as Endpoints and EndpointSlices need them.

use std::borrow::Cow;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::pod::{Phase, READY_FIELDS, Readiness, RestartPolicy};

/// Marks the endpoints of a Service that has no cluster IP.
pub const HEADLESS_LABEL: &str = "service.kubernetes.io/headless";

/// With the value `true`, a Service asks for its Pods' host IPs and host ports.
const HOST_ADDRESSES: &str = "trimtab.dev/host-addresses";

/// Declares what it takes to list host addresses. Without these fields, no Service is seen to ask for them.
pub fn read_host_addresses(manifest: Manifest, is_configured: bool) -> Manifest {
    if !is_configured {
        return manifest;
    }
    let pods =
        ["spec.containers.ports.hostPort", "spec.initContainers.ports.hostPort", "status.hostIP", "status.hostIPs"];
    let annotation = format!(r#"metadata.annotations["{HOST_ADDRESSES}"]"#);
    manifest.reads_fields::<Service>(&[&annotation]).reads_fields::<Backend>(&pods)
}

/// A Service.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Service {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: ServiceSpec,
}

impl Object for Service {
    const KIND: Kind = Kind::new("v1", "Service");
    const FIELDS: Fields = Fields::Only(&[
        "metadata.creationTimestamp",
        "spec.type",
        "spec.selector",
        "spec.clusterIP",
        "spec.ipFamilies",
        "spec.publishNotReadyAddresses",
        "spec.ports.name",
        "spec.ports.protocol",
        "spec.ports.appProtocol",
        "spec.ports.targetPort",
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

/// A Service's `spec`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct ServiceSpec {
    r#type: String,
    selector: Labels,
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
    pub ip_families: Vec<Family>,
    pub publish_not_ready_addresses: bool,
    pub ports: Vec<ServicePort>,
    /// Empty unless the plugin declares it.
    pub traffic_distribution: String,
}

/// An address family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub enum Family {
    IPv4,
    IPv6,
}

impl Family {
    /// As Kubernetes spells it.
    pub fn name(self) -> &'static str {
        match self {
            Family::IPv4 => "IPv4",
            Family::IPv6 => "IPv6",
        }
    }
}

/// One of a Service's ports. The API server fills in its protocol and target.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePort {
    #[serde(default)]
    name: String,
    protocol: String,
    app_protocol: Option<String>,
    target_port: Target,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Target {
    Number(u16),
    Name(String),
}

/// A Service's port as one Pod serves it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Port<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: Cow<'a, str>,
    /// The API server lets a slice hold any number here.
    port: i32,
    protocol: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    app_protocol: Option<Cow<'a, str>>,
}

/// The Pod behind an address. Ordered by uid.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetRef<'a> {
    #[serde(borrow)]
    uid: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    /// The Pod's name.
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

impl Service {
    /// Its selected Pods that have an address; none if its endpoints are somebody else's business.
    pub fn backends(&self, snapshot: &Snapshot) -> Result<Option<Vec<Backend>>> {
        if self.spec.r#type == "ExternalName" || self.spec.selector.is_empty() {
            return Ok(None);
        }
        let selected = Query::beside(self).matching(&self.spec.selector.clone().into());
        if self.annotation(HOST_ADDRESSES) != Some("true") {
            return snapshot.select(selected.field("status.podIPs", Is::Present)).map(Some);
        }
        let pods = snapshot.select::<Backend>(selected.field("status.hostIP", Is::Present))?;
        let is_reachable = |pod: &Backend| {
            self.spec.ports.is_empty() || self.spec.ports.iter().any(|port| pod.resolve(port).is_some())
        };
        Ok(Some(pods.into_iter().map(Backend::on_host).filter(is_reachable).collect()))
    }

    /// Whether it has no cluster IP.
    pub fn is_headless(&self) -> bool {
        matches!(self.spec.cluster_ip.as_str(), "" | "None")
    }

    /// The labels that its endpoints inherit.
    pub fn inherited_labels(&self) -> Labels {
        let mut labels = self.labels().clone();
        labels.remove(HEADLESS_LABEL);
        if self.is_headless() {
            labels.insert(HEADLESS_LABEL.to_owned(), String::new());
        }
        labels
    }
}

/// A Pod, as a Service sees it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Backend {
    metadata: Meta,
    spec: BackendSpec,
    status: BackendStatus,
    #[serde(skip)]
    is_on_host: bool,
}

impl Object for Backend {
    const KIND: Kind = Kind::new("v1", "Pod");
    const FIELDS: Fields = Fields::Only(&[
        "spec.nodeName",
        "spec.hostname",
        "spec.subdomain",
        "spec.containers.ports.name",
        "spec.containers.ports.protocol",
        "spec.containers.ports.containerPort",
        "spec.initContainers.restartPolicy",
        "spec.initContainers.ports.name",
        "spec.initContainers.ports.protocol",
        "spec.initContainers.ports.containerPort",
        "status.phase",
        "status.podIPs",
        READY_FIELDS[0],
        READY_FIELDS[1],
        READY_FIELDS[2],
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct BackendSpec {
    node_name: String,
    hostname: String,
    subdomain: String,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    restart_policy: RestartPolicy,
    ports: Vec<ContainerPort>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ContainerPort {
    name: String,
    protocol: String,
    container_port: u16,
    host_port: u16,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct BackendStatus {
    phase: Phase,
    #[serde(rename = "podIPs")]
    pod_ips: Vec<PodIp>,
    #[serde(rename = "hostIP")]
    host_ip: String,
    #[serde(rename = "hostIPs")]
    host_ips: Vec<PodIp>,
    conditions: Readiness,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PodIp {
    ip: String,
}

impl Backend {
    /// The Pod with its Node's addresses in place of its own.
    fn on_host(mut self) -> Self {
        let BackendStatus { pod_ips, host_ip, host_ips, .. } = &mut self.status;
        *pod_ips = std::mem::take(host_ips);
        pod_ips.push(PodIp { ip: std::mem::take(host_ip) });
        Self { is_on_host: true, ..self }
    }

    /// Its address of this family, in canonical form. A Pod that has ended has none.
    pub fn ip(&self, family: Family) -> Option<String> {
        if self.status.phase.is_terminal() {
            return None;
        }
        let mut ips = self.status.pod_ips.iter().filter_map(|entry| parse_ip(&entry.ip));
        ips.find(|ip| ip.is_ipv4() == (family == Family::IPv4)).map(|ip| ip.to_string())
    }

    /// The reference that its addresses carry.
    pub fn target_ref(&self) -> TargetRef<'_> {
        TargetRef {
            uid: self.uid().into(),
            kind: Self::KIND.kind,
            namespace: self.namespace().unwrap_or_default().into(),
            name: self.name().into(),
        }
    }

    /// Its Ready condition.
    pub fn readiness(&self) -> Readiness {
        self.status.conditions
    }

    /// Empty until it is scheduled.
    pub fn node_name(&self) -> &str {
        &self.spec.node_name
    }

    /// Its DNS name under this Service, or nothing.
    pub fn hostname(&self, service: &Service) -> &str {
        if self.spec.subdomain == service.name() { &self.spec.hostname } else { "" }
    }

    /// Where it serves this port; nowhere if it lacks the port's named target, or the host port that is needed.
    pub fn resolve<'s>(&self, port: &'s ServicePort) -> Option<Port<'s>> {
        let declared = || {
            let BackendSpec { containers, init_containers, .. } = &self.spec;
            let sidecars = init_containers.iter().filter(|init| init.restart_policy == RestartPolicy::Always);
            let ports = containers.iter().chain(sidecars).flat_map(|container| &container.ports);
            ports.filter(|own| own.protocol == port.protocol)
        };
        let mut number = match &port.target_port {
            Target::Number(number) => *number,
            Target::Name(name) => declared().find(|own| own.name == *name)?.container_port,
        };
        if self.is_on_host {
            number = declared().find(|own| own.container_port == number && own.host_port != 0)?.host_port;
        }
        Some(Port {
            name: port.name.as_str().into(),
            port: number.into(),
            protocol: port.protocol.as_str().into(),
            app_protocol: port.app_protocol.as_deref().map(Cow::from),
        })
    }
}

/// The API server accepts any number of leading zeros in any part of an address, and the standard library does not.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    let unpadded = || text.split_inclusive(['.', ':']).map(without_leading_zeros).collect::<String>().parse();
    text.parse().or_else(|_| unpadded()).ok().map(|ip: IpAddr| ip.to_canonical())
}

fn without_leading_zeros(mut part: &str) -> &str {
    while let Some(rest) = part.strip_prefix('0').filter(|rest| rest.starts_with(|next: char| next.is_ascii_hexdigit()))
    {
        part = rest;
    }
    part
}
