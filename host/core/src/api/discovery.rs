//! What the API server serves, at one moment.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::names::Kind;

/// The `apiVersion` under which plugins read discovery.
const API_VERSION: &str = "trimtab.dev/v1alpha1";
const RESOURCE: &str = "APIResource";
const GROUP_VERSION: &str = "APIGroupVersion";

/// One snapshot of discovery.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// Each version of each kind.
    pub resources: BTreeMap<Kind, ApiResource>,
    /// For each `apiVersion`, whether it is stale: its server does not answer.
    pub group_versions: BTreeMap<String, bool>,
}

/// How one version of a kind is served.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiResource {
    /// Its name in URLs and RBAC, such as `pods`.
    pub plural: String,
    /// Whether its objects have namespaces.
    pub namespaced: bool,
    /// As in RBAC.
    pub verbs: Vec<String>,
    /// What kubectl also takes for it, such as `rs`.
    pub short_names: Vec<String>,
    /// True for one version of each kind.
    pub is_preferred: bool,
}

impl ApiResource {
    /// Whether it can be listed and watched, as metrics and reviews cannot.
    pub fn is_watchable(&self) -> bool {
        ["list", "watch"].iter().all(|verb| self.verbs.iter().any(|served| served == verb))
    }
}

impl Kind {
    /// Whether its objects are the host's rendering of discovery, which no API server stores.
    pub fn is_discovery(&self) -> bool {
        self.api_version == API_VERSION && matches!(&*self.kind, RESOURCE | GROUP_VERSION)
    }
}

impl Discovery {
    /// The kinds that a wildcard read stands for. Events are left out: there are very many, and they expire anyway.
    pub(crate) fn wildcard_kinds(&self) -> impl Iterator<Item = (&Kind, &ApiResource)> {
        let is_event = |kind: &Kind| kind.kind == "Event" && matches!(kind.group(), "" | "events.k8s.io");
        self.resources.iter().filter(move |(kind, it)| it.is_preferred && it.is_watchable() && !is_event(kind))
    }

    /// The two kinds that plugins read, each with its objects.
    pub(crate) fn objects(&self) -> [(Kind, Vec<Value>); 2] {
        let resource = |(kind, resource): (&Kind, &ApiResource)| {
            json!({
                "metadata": {"name": kind.qualified_name()},
                "group": kind.group(),
                "version": kind.version(),
                "resourceKind": kind.kind,
                "resource": resource.plural,
                "namespaced": resource.namespaced,
                "verbs": resource.verbs,
                "preferred": resource.is_preferred,
            })
        };
        let group_version = |(api_version, stale): (&String, &bool)| {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let name = if group.is_empty() { version.to_owned() } else { format!("{version}.{group}") };
            json!({"metadata": {"name": name}, "group": group, "version": version, "stale": stale})
        };
        [
            (Kind::new(API_VERSION, RESOURCE), self.resources.iter().map(resource).collect()),
            (Kind::new(API_VERSION, GROUP_VERSION), self.group_versions.iter().map(group_version).collect()),
        ]
    }

    /// Takes in an object if it is an `APIResource`, as plugins read those.
    pub(crate) fn add_object(&mut self, object: &Value) {
        if object["apiVersion"] != API_VERSION || object["kind"] != RESOURCE {
            return;
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let api_version = format!("{}/{}", text(&object["group"]), text(&object["version"]));
        let resource = ApiResource {
            plural: text(&object["resource"]),
            namespaced: object["namespaced"] == true,
            verbs: object["verbs"].as_array().into_iter().flatten().map(text).collect(),
            short_names: Vec::new(),
            is_preferred: object["preferred"] == true,
        };
        let kind = Kind::new(api_version.trim_start_matches('/'), text(&object["resourceKind"]));
        self.resources.extend(kind.validate().is_ok().then_some((kind, resource)));
    }
}
