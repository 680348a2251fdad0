//! Aggregated discovery: all that the API server serves, in two requests.

use std::collections::HashSet;

use serde::Deserialize;
use trimtab_core::api::{ApiResource, Discovery, Kind};
use trimtab_core::execute::{ApiError, Reply};

/// What `/api` and `/apis` answer.
#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Name,
    /// The most preferred first.
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Resource>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    resource: String,
    /// Absent or empty for one that has only subresources.
    response_kind: Option<ResponseKind>,
    scope: String,
    verbs: Option<Vec<String>>,
    short_names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

/// Fails if this reply of `/readyz` is from a server that is still starting. Its discovery lacks custom kinds until then,
/// with no sign of that (kubernetes#89145).
pub(crate) fn check_started(readiness: Reply) -> Result<(), ApiError> {
    let is_startup = |line: &str| line.starts_with("[-]poststarthook/") || line.starts_with("[-]autoregister");
    match readiness {
        Reply::Answer(500, checks) if checks.lines().any(is_startup) => {
            Err(ApiError::new(503, "ServiceUnavailable", "the API server is still starting"))
        }
        Reply::Answer(500, checks) if checks.contains("[+]poststarthook/") => Ok(()),
        // A gateway may not pass the path on.
        Reply::Answer(403 | 404, _) => Ok(()),
        other => other.into_result().map(drop),
    }
}

/// Reads both answers. A stale group version keeps what `previous` knew of it.
pub(crate) fn parse_discovery(answers: [&str; 2], previous: &Discovery) -> Result<Discovery, ApiError> {
    let mut discovery = Discovery::default();
    for answer in answers {
        let Groups { items } = serde_json::from_str(answer).map_err(|_| {
            ApiError::new(
                0,
                "NoAnswer",
                "the API server offers no aggregated discovery; it needs Kubernetes 1.30 or newer",
            )
        })?;
        items.into_iter().for_each(|group| add_group(&mut discovery, group, previous));
    }
    Ok(discovery)
}

fn add_group(discovery: &mut Discovery, Group { metadata, versions }: Group, previous: &Discovery) {
    let mut has_preferred = HashSet::new();
    for Version { version, resources, freshness } in versions {
        let api_version = if metadata.name.is_empty() { version } else { format!("{}/{version}", metadata.name) };
        let is_stale = freshness == "Stale";
        let served =
            resources.into_iter().filter_map(|Resource { resource, response_kind, scope, verbs, short_names }| {
                let (namespaced, verbs) = (scope == "Namespaced", verbs.unwrap_or_default());
                let resource = ApiResource { plural: resource, namespaced, verbs, short_names, is_preferred: false };
                Some((Kind::new(&api_version, response_kind?.kind), resource))
            });
        let kept = previous.resources.iter().filter(|(kind, _)| is_stale && kind.api_version == api_version);
        for (kind, resource) in served.chain(kept.map(|(kind, resource)| (kind.clone(), resource.clone()))) {
            // An extension server chooses these names, and they end up in URLs.
            let is_fit = Kind::new(&resource.plural, &kind.kind).validate().and(kind.validate()).is_ok();
            if is_fit && !resource.plural.contains('/') && !discovery.resources.contains_key(&kind) {
                let is_preferred = has_preferred.insert(kind.kind.clone());
                discovery.resources.insert(kind, ApiResource { is_preferred, ..resource });
            }
        }
        discovery.group_versions.insert(api_version, is_stale);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn version(version: &str, freshness: &str, kinds: &[&str]) -> Value {
        let resource = |kind: &&str| json!({"resource": kind.to_lowercase(), "responseKind": {"kind": kind}});
        json!({"version": version, "freshness": freshness, "resources": Vec::from_iter(kinds.iter().map(resource))})
    }

    fn parsed(versions: &[Value], previous: &Discovery) -> Discovery {
        let groups = json!({"items": [{"metadata": {"name": "x.io"}, "versions": versions}]});
        parse_discovery([r#"{"items": []}"#, &groups.to_string()], previous).unwrap()
    }

    fn preferred(discovery: &Discovery) -> Vec<String> {
        discovery.resources.iter().filter(|(_, it)| it.is_preferred).map(|(kind, _)| kind.to_string()).collect()
    }

    #[test]
    fn each_kind_is_preferred_in_the_first_version_that_has_it_and_unfit_names_are_left_out() {
        let versions = [version("v2", "Current", &["A", "../b", ""]), version("v1", "Current", &["A", "B"])];
        let discovery = parsed(&versions, &Discovery::default());
        assert_eq!(
            (preferred(&discovery), discovery.resources.len()),
            (vec!["x.io/v1 B".into(), "x.io/v2 A".into()], 3)
        );
    }

    #[test]
    fn only_a_stale_version_keeps_its_kinds() {
        let before = parsed(&[version("v1", "Current", &["A"])], &Discovery::default());
        let stale = parsed(&[version("v1", "Stale", &[])], &before);
        assert_eq!((preferred(&stale), stale.group_versions["x.io/v1"]), (vec!["x.io/v1 A".into()], true));
        assert!(parsed(&[version("v1", "Current", &[])], &stale).resources.is_empty());
    }

    #[test]
    fn only_the_checks_of_the_start_hold_discovery_up() {
        for (code, body, has_started) in [
            (200, "ok", true),
            (403, "", true),
            (500, "[+]poststarthook/crd-informer-synced ok\n[-]shutdown failed: reason withheld", true),
            (500, "[+]poststarthook/a ok\n[-]poststarthook/crd-informer-synced failed: reason withheld", false),
            (500, "[+]poststarthook/a ok\n[-]autoregister-completion failed: reason withheld", false),
            (500, "a load balancer's page", false),
        ] {
            assert_eq!(check_started(Reply::Answer(code, body.to_owned())).is_ok(), has_started, "{body}");
        }
    }

    #[test]
    fn the_older_form_is_no_empty_discovery() {
        assert!(parse_discovery([r#"{"versions": ["v1"]}"#, r#"{"groups": []}"#], &Discovery::default()).is_err());
    }
}
