//! The least RBAC that lets a plugin do what its manifest asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use trimtab_client::Resource;
use trimtab_core::api::{ExtraRule, Kind, Manifest, Permission, UrlPrefix, WebhookType};

use trimtab_runtime::discovery_sources;

use crate::spec::Reference;

const API_VERSION: &str = "rbac.authorization.k8s.io/v1";
const CLUSTER_SCOPED: &str = "apiservices certificatesigningrequests clusterrolebindings clusterroles csidrivers csinodes \
    customresourcedefinitions deviceclasses flowschemas ingressclasses ipaddresses mutatingwebhookconfigurations \
    namespaces nodes persistentvolumes priorityclasses prioritylevelconfigurations resourceslices runtimeclasses \
    servicecidrs signers storageclasses subjectaccessreviews tokenreviews validatingadmissionpolicies \
    validatingadmissionpolicybindings validatingwebhookconfigurations volumeattachments volumeattributesclasses";

/// Every kind that the manifest needs a right on.
pub fn named_kinds(manifest: &Manifest) -> BTreeSet<Kind> {
    let writes = manifest.writes.iter().map(|write| Kind::new(&write.api_version, &write.kind));
    let further = further_needs(manifest).into_iter().map(|(kind, _)| kind);
    watched_kinds(manifest).into_iter().chain(writes).chain(further).filter(|kind| !kind.concerns_members()).collect()
}

/// To see the requests about a kind is to read it, and to change their objects is to write it.
pub(super) fn rights_for(webhook: WebhookType) -> &'static [Permission] {
    match webhook {
        WebhookType::Validating => &[Permission::List],
        WebhookType::Mutating | WebhookType::Conversion => &[Permission::List, Permission::Patch],
    }
}

/// What its webhooks need, and the host in order to find the Services that it calls.
fn further_needs(manifest: &Manifest) -> Vec<(Kind, &'static [Permission])> {
    let mut prefixes = manifest.http.iter().filter_map(|http| UrlPrefix::parse(&http.url).ok());
    let services =
        prefixes.any(|it| it.service().is_some()).then(|| (Kind::new("v1", "Service"), &[Permission::Get][..]));
    manifest.webhooks.iter().map(|webhook| (webhook.target(), rights_for(webhook.r#type))).chain(services).collect()
}

/// Those that it reads, and those through which the host follows discovery for it.
fn watched_kinds(manifest: &Manifest) -> Vec<Kind> {
    let mut kinds: Vec<_> = manifest.reads.iter().map(|read| Kind::new(&read.api_version, &read.kind)).collect();
    if manifest.reads.iter().any(|read| read.optional && !read.api_version.starts_with("*:"))
        || kinds.iter().any(|kind| kind.is_discovery() || kind.is_wildcard())
    {
        kinds.retain(|kind| !kind.is_discovery());
        kinds.extend(discovery_sources());
    }
    kinds
}

/// A kind's resource by the usual conventions, for when there is no API server to ask.
pub fn guess_resource(kind: &Kind) -> Resource {
    let word = kind.kind.to_lowercase();
    let plural = match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["ss", "us", "as", "x", "ch", "sh"].iter().any(|ending| word.ends_with(ending)) => format!("{word}es"),
        _ if word.ends_with(['s', '*']) => word,
        _ => format!("{word}s"),
    };
    Resource {
        kind: kind.clone(),
        namespaced: !is_cluster_scoped(&plural),
        plural,
        short_names: Vec::new(),
        is_watchable: true,
        verbs: Vec::new(),
    }
}

/// Roles in these namespaces or, with none, a ClusterRole; with an account, that and its bindings too.
pub fn rbac_objects(
    name: &str,
    manifest: &Manifest,
    resources: &BTreeMap<Kind, &Resource>,
    namespaces: &[String],
    account: Option<&Reference>,
) -> Vec<Value> {
    // By whether it needs a ClusterRole, group and resource.
    let mut needs: BTreeMap<(bool, &str, String), BTreeSet<String>> = BTreeMap::new();
    let watched = watched_kinds(manifest);
    let reads = watched.iter().map(|read| (&read.api_version, &read.kind, &None, &[Permission::Watch][..]));
    let writes = manifest.writes.iter().map(|ask| (&ask.api_version, &ask.kind, &ask.subresource, &ask.verbs[..]));
    // Where OwnerReferencesPermissionEnforcement is on, a child that blocks its owner's deletion takes this right.
    let finalizers = Some("finalizers".to_owned());
    let targets = manifest.controllers.iter().filter_map(|controller| controller.target.as_ref());
    let owners = targets.filter(|target| !target.is_wildcard() && may_set_owners(manifest));
    let owners = owners.map(|owner| (&owner.api_version, &owner.kind, &finalizers, &[Permission::Update][..]));
    let further = further_needs(manifest);
    let further = further.iter().map(|(kind, verbs)| (&kind.api_version, &kind.kind, &None, *verbs));
    for (api_version, kind, subresource, verbs) in reads.chain(writes).chain(owners).chain(further) {
        // A member's own roles say what may be done there.
        let Some(Resource { kind, plural, namespaced, .. }) = resources.get(&Kind::new(api_version, kind)) else {
            continue;
        };
        let resource = subresource.as_ref().map_or(plural.clone(), |part| format!("{plural}/{part}"));
        let needed = needs.entry((namespaces.is_empty() || !namespaced, kind.group(), resource)).or_default();
        for verb in verbs {
            match verb {
                Permission::Query => needed.extend(["get", "list"].map(String::from)),
                // A kind that lacks that verb has its objects deleted singly.
                Permission::DeleteCollection => needed.extend(["delete", "deletecollection"].map(String::from)),
                _ => drop(needed.insert(verb.to_string())),
            }
        }
        // The host reads an object live when the reply to a write does not say what became of it.
        needed.extend(["get", "list"].into_iter().filter(|_| verbs.contains(&Permission::Watch)).map(String::from));
    }
    needs
        .entry((namespaces.is_empty(), "", "events".to_owned()))
        .or_default()
        .extend(["create", "patch"].map(String::from));

    let name = format!("trimtab-plugin-{name}");
    let mut objects = Vec::from_iter(account.map(|account| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account.name, "namespace": account.namespace}})));
    for namespace in [None].into_iter().chain(namespaces.iter().map(Some)) {
        let here = needs.iter().filter(|((cluster_wide, ..), _)| *cluster_wide == namespace.is_none());
        let mut rules: Vec<_> = here
            .map(|((_, group, resource), verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
            .collect();
        let is_here =
            |rule: &&ExtraRule| (namespaces.is_empty() || is_cluster_scoped(&rule.resource)) == namespace.is_none();
        rules.extend(manifest.extra_rules.iter().filter(is_here).map(policy_rule));
        if rules.is_empty() {
            continue;
        }
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        objects.push(json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "rules": rules}));
        objects.extend(account.map(|account| {
            json!({
                "apiVersion": API_VERSION,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
            })
        }));
    }
    objects
}

fn is_cluster_scoped(resource: &str) -> bool {
    CLUSTER_SCOPED.split_whitespace().any(|known| known == resource)
}

fn policy_rule(ExtraRule { verb, api_group, resource, resource_names }: &ExtraRule) -> Value {
    let mut rule = json!({"apiGroups": [api_group], "resources": [resource], "verbs": [verb]});
    if !resource_names.is_empty() {
        rule["resourceNames"] = json!(resource_names);
    }
    rule
}

fn may_set_owners(manifest: &Manifest) -> bool {
    let mut verbs = manifest.writes.iter().filter(|ask| ask.subresource.is_none()).flat_map(|ask| &ask.verbs);
    verbs.any(|verb| matches!(verb, Permission::Create | Permission::Update | Permission::Patch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resources_are_guessed_as_kubernetes_names_them() {
        let guessed = ["Endpoints", "Ingress", "NetworkPolicy", "Gateway", "StorageClass", "Node"].map(|kind| {
            let resource = guess_resource(&Kind::new("v1", kind));
            format!("{} {}", resource.plural, resource.namespaced)
        });
        let expected =
            "endpoints true, ingresses true, networkpolicies true, gateways true, storageclasses false, nodes false";
        assert_eq!(guessed.join(", "), expected);
    }
}
