//! The rules of Nodes and volumes. They span the seeds, so one judge sees them all.
//!
//! Every name starts with its seed's namespace, every volume is for one Node at a time, and its handle is its name.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::judge::{Rule, Violation};
use super::world::Change;
use crate::name_of;
use crate::storage::unique_name;

/// Judges the history of Nodes, volumes and VolumeAttachments, and of the claims and Pods that use them.
#[derive(Default)]
pub struct ClusterJudge {
    /// By their keys in etcd.
    objects: BTreeMap<String, Value>,
    /// Each Node and volume that has been listed as attached and in use, and is in use still.
    mounted: BTreeSet<(String, String)>,
    violations: Vec<Violation>,
    /// How many volumes have been detached.
    pub detached: usize,
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn items<'a>(object: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}

fn lists(node: &Value, volume: &str) -> bool {
    items(node, "/status/volumesAttached").any(|attached| attached["name"] == volume)
}

/// It counts against the seed that the object belongs to.
fn violation(object: &Value, rule: Rule, detail: &str) -> Violation {
    let name = object["metadata"]["namespace"].as_str().unwrap_or(name_of(object));
    let name = object["spec"]["attacher"].as_str().map_or(name, |_| text(object, "/spec/nodeName"));
    let namespace = name.split('-').take(2).collect::<Vec<_>>().join("-");
    Violation { namespace, rule, detail: format!("{} {} {detail}", text(object, "/kind"), name_of(object)) }
}

impl ClusterJudge {
    /// Takes the next write, and returns a line that describes it.
    pub fn observe(&mut self, Change { key, object, .. }: Change) -> Result<String> {
        let before = self.objects.remove(&key);
        let after: Option<Value> = object.as_deref().map(serde_json::from_str).transpose()?;
        if let Some(attachment) = before.filter(|before| before["kind"] == "VolumeAttachment" && after.is_none()) {
            self.detached += 1;
            let volume = unique_name(text(&attachment, "/spec/source/persistentVolumeName"));
            if self.mounted.contains(&(text(&attachment, "/spec/nodeName").to_owned(), volume)) {
                self.report(&attachment, Rule::DetachedInUse, "was deleted");
            }
        }
        let Some(object) = after else { return Ok(format!("{key} is gone")) };
        let (rule, field) = match text(&object, "/kind") {
            "Node" => (Rule::SharedBlock, "/spec/podCIDR"),
            "PersistentVolumeClaim" => (Rule::TwoClaims, "/spec/volumeName"),
            _ => (Rule::AttachedTwice, "/spec/source/persistentVolumeName"),
        };
        let held = text(&object, field);
        if !held.is_empty() && self.all(text(&object, "/kind")).any(|other| text(other, field) == held) {
            self.report(&object, rule, &format!("is not alone in having {held}"));
        }
        if object["kind"] == "Node" {
            self.follow_node(&object);
        }
        let (spec, status) = (&object["spec"], &object["status"]);
        let line = format!(
            "{key} {held} {} {} {} {}",
            spec["claimRef"]["name"], status["phase"], status["volumesAttached"], status["volumesInUse"]
        );
        self.objects.insert(key, object);
        Ok(line)
    }

    /// The rules that some write has broken.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// Whether this Node has a volume mounted.
    pub fn has_mounted(&self, node: &str) -> bool {
        self.mounted.iter().any(|(on, _)| on == node)
    }

    /// What is still to be put right.
    pub fn unconverged(&self) -> Vec<Violation> {
        let unmet = |object| Some(violation(object, Rule::Unconverged, self.unmet(object)?));
        self.objects.values().filter_map(unmet).collect()
    }

    fn unmet(&self, object: &Value) -> Option<&'static str> {
        let (is_met, flaw) = match text(object, "/kind") {
            _ if object["metadata"]["deletionTimestamp"].is_string() => (false, "is still being deleted"),
            "Node" => (object["spec"]["podCIDR"].is_string(), "has no block"),
            "PersistentVolumeClaim" => (object["status"]["phase"] == "Bound", "is not bound"),
            "PersistentVolume" => {
                let has_claim =
                    self.all("PersistentVolumeClaim").any(|claim| claim["spec"]["volumeName"] == name_of(object));
                ((object["status"]["phase"] == "Bound") == has_claim, "has the wrong phase")
            }
            "Pod" => {
                let mut nodes = self.all("Node").filter(|node| object["spec"]["nodeName"] == name_of(node));
                (nodes.any(|node| lists(node, &unique_name(self.volume_of(object)))), "has no volume")
            }
            _ => {
                let mut pods = self.all("Pod").filter(|pod| pod["spec"]["nodeName"] == object["spec"]["nodeName"]);
                (
                    pods.any(|pod| self.volume_of(pod) == text(object, "/spec/source/persistentVolumeName")),
                    "is not needed",
                )
            }
        };
        (!is_met).then_some(flaw)
    }

    fn volume_of(&self, pod: &Value) -> &str {
        let is_its = |claim: &&Value| {
            claim["metadata"]["namespace"] == pod["metadata"]["namespace"]
                && name_of(claim) == text(pod, "/spec/volumes/0/persistentVolumeClaim/claimName")
        };
        self.all("PersistentVolumeClaim").find(is_its).map_or("", |claim| text(claim, "/spec/volumeName"))
    }

    fn follow_node(&mut self, node: &Value) {
        let in_use: Vec<_> = items(node, "/status/volumesInUse").filter_map(Value::as_str).collect();
        self.mounted.retain(|(on, volume)| on != name_of(node) || in_use.contains(&&**volume));
        let mountable = in_use.iter().filter(|volume| lists(node, volume));
        self.mounted.extend(mountable.map(|volume| (name_of(node).to_owned(), (*volume).to_owned())));
        if items(node, "/status/conditions").any(|condition| condition["status"] == "Unknown") {
            self.report(node, Rule::Unreachable, "was marked");
        }
    }

    fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.objects.values().filter(move |object| object["kind"] == kind)
    }

    fn report(&mut self, object: &Value, rule: Rule, detail: &str) {
        let violation = violation(object, rule, detail);
        if !self.violations.contains(&violation) {
            self.violations.push(violation);
        }
    }
}
