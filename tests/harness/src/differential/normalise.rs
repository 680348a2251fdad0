//! From a namespace's contents to its [`View`], whose documentation lists these rules.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use trimtab_local::kinds::{ENDPOINT_SLICE, ENDPOINTS, EVENT, POD, SERVICE};

use super::mirror::{self, Contents, metadata};
use super::pick::PIN;
use super::scenario::OWN;
use super::view::View;
use super::{by_kind, kubelet};

const TRIGGER_TIME: &str = "endpoints.kubernetes.io/last-change-trigger-time";
/// What the API server says to a write that was overtaken. Whether one is depends on timing alone.
const LOST_RACES: [&str; 4] = ["the object has been modified", "already exists", "StorageError", "not found"];
/// Part of the API server, which now and then mistakes a brand-new Service for a broken one.
const API_SERVER: &str = "ipallocator-repair-controller";
/// The characters that end a generated name.
const RANDOM: &str = "bcdfghjklmnpqrstvwxz2456789";

/// What differs from one scenario to the next.
#[derive(Clone)]
pub(super) struct Rules {
    /// When the scenario began, in the API's format.
    pub began: String,
    pub keeps_trigger_time: bool,
    /// The scenario's own.
    pub namespace: String,
}

/// A view, and the real name of each object in it that has another.
pub(super) struct Normalised {
    pub view: View,
    pub real_names: HashMap<(&'static str, String), String>,
}

struct Normaliser<'a> {
    rules: &'a Rules,
    /// What to put for a text that is a name, a uid or an address.
    aliases: HashMap<String, String>,
}

pub(super) fn normalise(contents: &Contents, rules: &Rules) -> Normalised {
    let contents = &*contents.without_hashes();
    let former =
        contents.former.iter().map(|(uid, (kind, name))| (uid.clone(), format!("uid of former {kind} {name}")));
    let mut normaliser = Normaliser { rules, aliases: former.collect() };
    // Objects are put in order by their content, in which others can only be known by their family as yet.
    for ((kind, _), object) in &contents.objects {
        normaliser.call(kind, object, &family(object));
    }
    let (mut view, mut real_names) = (json!({}), HashMap::new());
    for kind in mirror::kinds().filter(|kind| *kind != SERVICE) {
        let of_kind = contents.objects.iter().filter(|((name, _), _)| *name == kind.name);
        let mut objects: Vec<(&String, &Value)> = of_kind.map(|((_, name), object)| (name, &**object)).collect();
        objects.sort_by_cached_key(|&(_, object)| {
            let size = std::cmp::Reverse(object["endpoints"].as_array().map_or(0, Vec::len));
            let address = object["status"]["podIP"].as_str();
            (family(object), normaliser.outline(object), size, address)
        });
        let mut counts = HashMap::new();
        view[kind.name] = json!({});
        for (real_name, object) in objects {
            let mut name = family(object);
            if name.ends_with('#') {
                let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
                name = format!("{name}{count}");
                normaliser.call(kind.name, object, &name);
            }
            if name != *real_name {
                real_names.insert((kind.name, name.clone()), real_name.clone());
            }
            let mut object = object.clone();
            by_kind::normalise(kind.name, &mut object);
            let mut object = normaliser.object(&object);
            if kind == ENDPOINTS {
                sort_subsets(&mut object);
            }
            view[kind.name][name] = object;
        }
    }
    pool_endpoints(&mut view[ENDPOINT_SLICE.name]);
    view[EVENT.name] = json!({});
    for ((subject, reason), source) in &contents.events {
        view[EVENT.name][subject][reason] = source.as_str().into();
    }
    let own = format!("{}-", rules.namespace);
    if contents
        .objects
        .keys()
        .map(|(_, name)| name)
        .chain(contents.former.values().map(|(_, name)| name))
        .any(|name| name.starts_with(&own))
    {
        view = serde_json::from_str(&view.to_string().replace(&own, &format!("{OWN}-"))).expect("it is still JSON");
    }
    Normalised { view: View(view), real_names }
}

/// An object's name, or `PREFIX#` if that was generated.
pub(super) fn family(object: &Value) -> String {
    match metadata(object, "generateName") {
        _ if object["spec"]["attacher"].is_string() => {
            let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            format!("{} on {}", text("/spec/source/persistentVolumeName"), text("/spec/nodeName"))
        }
        "" if is_mirrored(object) => {
            format!("{}-#", object["metadata"]["labels"]["kubernetes.io/service-name"].as_str().unwrap_or_default())
        }
        // A StatefulSet's Pod has its prefix, but nothing random.
        prefix if prefix.is_empty() || object["metadata"]["labels"]["apps.kubernetes.io/pod-index"].is_string() => {
            metadata(object, "name").to_owned()
        }
        prefix => format!("{prefix}#"),
    }
}

/// Upstream drops such a slice's `generateName` when it updates its labels.
fn is_mirrored(slice: &Value) -> bool {
    slice["metadata"]["labels"]["endpointslice.kubernetes.io/managed-by"] == "endpointslicemirroring-controller.k8s.io"
}

/// An Event's subject and reason, and its type and source, unless it is the API server's or tells of a lost race.
pub(super) fn event(event: &Value) -> Option<((String, String), String)> {
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let is_failed_write = text("/reason").starts_with("FailedTo") || text("/reason") == "FailedUpdateStatus";
    let lost_race = is_failed_write && LOST_RACES.iter().any(|race| text("/message").contains(race));
    // Upstream often allocates twice for a new Node, and then has its second write refused.
    if lost_race || text("/reason") == "CIDRAssignmentFailed" || text("/reportingComponent") == API_SERVER {
        return None;
    }
    let subject = format!("{} {}", text("/involvedObject/kind"), text("/involvedObject/name"));
    Some(((subject, text("/reason").into()), format!("{} from {}", text("/type"), text("/source/component"))))
}

impl Normaliser<'_> {
    fn call(&mut self, kind: &str, object: &Value, name: &str) {
        self.aliases.insert(metadata(object, "uid").into(), format!("uid of {kind} {name}"));
        self.aliases.insert(metadata(object, "name").into(), name.into());
        let addresses = object["status"]["podIPs"].as_array().filter(|_| kind == POD.name).into_iter().flatten();
        for address in addresses.filter_map(|entry| entry["ip"].as_str()).filter(|ip| kubelet::assigned(ip)) {
            let version = if address.contains(':') { 6 } else { 4 };
            self.aliases.insert(address.into(), format!("IPv{version} of {name}"));
        }
    }

    /// An object's content without the endpoints of a slice.
    fn outline(&self, object: &Value) -> String {
        let mut object = self.object(object);
        take(&mut object, "endpoints");
        object.to_string()
    }

    fn object(&self, object: &Value) -> Value {
        let mut object = object.clone();
        // A list's items lack these two.
        take(&mut object, "kind");
        take(&mut object, "apiVersion");
        if object["metadata"]["labels"]["nodes"] == "alike" {
            for place in [PIN, "/spec/nodeName"] {
                object.pointer_mut(place).into_iter().for_each(|node| *node = "any Node".into());
            }
        }
        if is_mirrored(&object) {
            take(&mut object["metadata"], "generateName");
        }
        let is_slice = object["addressType"].is_string();
        let metadata = &mut object["metadata"];
        take(metadata, "managedFields");
        take(metadata, "resourceVersion");
        if let Some(annotations) = metadata.get_mut("annotations").filter(|_| !self.rules.keeps_trigger_time) {
            take(annotations, TRIGGER_TIME);
            if *annotations == json!({}) {
                take(metadata, "annotations");
            }
        }
        if is_slice {
            take(metadata, "generation");
            sort(object.get_mut("ports"));
        }
        for subset in object.get_mut("subsets").and_then(Value::as_array_mut).into_iter().flatten() {
            // Sorting by alias hides this order, which clients can see.
            let in_order =
                |list| subset[list].as_array().is_none_or(|all| all.is_sorted_by_key(|one| one["ip"].as_str()));
            if !(in_order("addresses") && in_order("notReadyAddresses")) {
                subset["addressesOutOfOrder"] = true.into();
            }
        }
        if object["spec"]["strategy"].is_object() {
            settle_deployment(&mut object);
        }
        for job in object.pointer_mut("/status/active").and_then(Value::as_array_mut).into_iter().flatten() {
            take(job, "resourceVersion");
        }
        if object["spec"]["scaleTargetRef"].is_object() {
            without_causes(&mut object);
        }
        // A rollout resizes a ReplicaSet in as many steps as its manager happens to see.
        if object["metadata"]["ownerReferences"][0]["kind"] == "Deployment"
            && object["metadata"]["labels"]["pod-template-hash"].is_string()
            && object["metadata"]["generation"] == object["status"]["observedGeneration"]
        {
            take(&mut object["metadata"], "generation");
            take(&mut object["status"], "observedGeneration");
        }
        self.rewrite(&mut object, "");
        object
    }

    fn rewrite(&self, value: &mut Value, key: &str) {
        match value {
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| self.rewrite(member, key)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite(item, key)),
            Value::String(text) if key == "message" => *text = without_generated_names(text),
            Value::String(text) if is_time(text) && *text >= self.rules.began => *text = "recently".into(),
            Value::String(text) => {
                if let Some(alias) = self.aliases.get(text) {
                    text.clone_from(alias);
                } else if key == "resourceClaimName" {
                    // A Pod goes on naming a claim that has been deleted.
                    *text = without_generated_names(text);
                }
            }
            _ => {}
        }
    }
}

fn is_time(text: &str) -> bool {
    text.ends_with('Z') && text.parse::<jiff::Timestamp>().is_ok()
}

/// A message may name a Pod that is gone or that was refused, so names are known by their shape.
fn without_generated_names(message: &str) -> String {
    let ends_name = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let rewrite = |piece: &str| {
        let name = piece.trim_end_matches(ends_name);
        match name.rsplit_once('-') {
            Some((prefix, end)) if end.len() == 5 && end.chars().all(|character| RANDOM.contains(character)) => {
                format!("{prefix}-#{}", &piece[name.len()..])
            }
            _ => piece.to_owned(),
        }
    };
    message.split_inclusive(ends_name).map(rewrite).collect()
}

/// Which condition was updated last, and whether a new ReplicaSet's first Pods count as progress, depend on which
/// states a manager happens to see.
fn settle_deployment(deployment: &mut Value) {
    let Some(Value::Array(conditions)) = deployment.pointer_mut("/status/conditions") else { return };
    conditions.sort_by_key(|condition| condition["type"].to_string());
    for condition in conditions {
        match condition["reason"].as_str() {
            Some("NewReplicaSetCreated" | "FoundNewReplicaSet" | "ReplicaSetUpdated") => {
                condition["reason"] = "under way".into();
                take(condition, "message");
            }
            // It names a hash that no ReplicaSet has.
            Some("ReplicaSetCreateError") => {
                let pieces = condition["message"].as_str().unwrap_or_default().split('"');
                condition["message"] = pieces.step_by(2).collect::<Vec<_>>().join("#").into();
            }
            _ => {}
        }
    }
}

/// Each manager has its own words for an autoscaler's metrics, and for what has failed.
fn without_causes(autoscaler: &mut Value) {
    for condition in autoscaler.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten() {
        if condition["type"] == "ScalingActive"
            || (condition["type"] == "AbleToScale" && condition["status"] == "False")
        {
            take(condition, "message");
        }
    }
}

fn sort_subsets(endpoints: &mut Value) {
    for subset in endpoints.get_mut("subsets").and_then(Value::as_array_mut).into_iter().flatten() {
        for list in ["addresses", "notReadyAddresses", "ports"] {
            sort(subset.get_mut(list));
        }
    }
    sort(endpoints.get_mut("subsets"));
}

/// Upstream deals endpoints to slices in the order of a hash map. So slices that are alike in all else are dealt
/// their endpoints again, in order.
fn pool_endpoints(slices: &mut Value) {
    let mut groups: BTreeMap<String, Vec<&mut Vec<Value>>> = BTreeMap::new();
    for slice in slices.as_object_mut().into_iter().flat_map(|slices| slices.values_mut()) {
        let metadata = &slice["metadata"];
        let group = json!([metadata["labels"], metadata["ownerReferences"], slice["addressType"], slice["ports"]]);
        groups.entry(group.to_string()).or_default().extend(slice.get_mut("endpoints").and_then(Value::as_array_mut));
    }
    for lists in groups.into_values() {
        let mut pool: Vec<Value> = lists.iter().flat_map(|list| list.iter().cloned()).collect();
        pool.sort_by_cached_key(Value::to_string);
        for (place, endpoint) in lists.into_iter().flatten().zip(pool) {
            *place = endpoint;
        }
    }
}

pub(super) fn sort(list: Option<&mut Value>) {
    if let Some(Value::Array(items)) = list {
        items.sort_by_cached_key(Value::to_string);
    }
}

pub(super) fn take(object: &mut Value, member: &str) {
    object.as_object_mut().and_then(|members| members.shift_remove(member));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A namespace of Pods, each given as the end of its name, its address and its node, and their Endpoints.
    fn view(pods: &[(&str, &str, &str)], listed: &[usize]) -> View {
        let pod = |(end, ip, node): &(&str, &str, &str)| {
            json!({
                "metadata": { "name": format!("web-{end}"), "generateName": "web-", "uid": format!("uid-{end}") },
                "spec": { "nodeName": node },
                "status": { "podIP": ip, "podIPs": [{ "ip": ip }] },
            })
        };
        let address = |at: &usize| json!({ "ip": pods[*at].1, "targetRef": { "uid": format!("uid-{}", pods[*at].0) } });
        let addresses: Vec<Value> = listed.iter().map(address).collect();
        let mut contents = Contents::default();
        contents.refresh(POD, pods.iter().map(pod).collect());
        let endpoints = json!({ "metadata": { "name": "web", "uid": "e" }, "subsets": [{ "addresses": addresses }] });
        contents.refresh(ENDPOINTS, vec![endpoints]);
        normalise(&contents, &Rules { began: String::new(), keeps_trigger_time: false, namespace: String::new() }).view
    }

    #[test]
    fn names_and_addresses_do_not_matter_but_which_pod_is_listed_does() {
        let one = [("bbbbb", "10.128.0.1", "a1"), ("ccccc", "10.128.0.2", "b1")];
        let other = [("zzzzz", "10.128.0.7", "a1"), ("xxxxx", "10.128.0.3", "b1")];
        assert_eq!(view(&one, &[0]), view(&other, &[0]));
        assert_eq!(view(&one, &[0, 1]), view(&other, &[1, 0]));
        assert_ne!(view(&one, &[0]), view(&other, &[1]));
        assert_ne!(view(&one, &[0, 1]), view(&one, &[1, 0]), "addresses out of order");
    }

    #[test]
    fn a_message_loses_only_the_random_part_of_a_name() {
        let message = r#"pods "web-x7k2p" is forbidden: pod my-space/pi-0-bcdfg, non-empty."#;
        assert_eq!(without_generated_names(message), r#"pods "web-#" is forbidden: pod my-space/pi-0-#, non-empty."#);
    }
}
