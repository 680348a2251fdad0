//! What the garbage collector, the namespace controller and the quota controller must hold to after every write.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::judge::Rule;
use super::world::Change;

/// Judges one seed's Namespaces, its ResourceQuotas, and objects that only a user or those controllers delete.
#[derive(Default)]
pub struct CleanupJudge {
    /// By key.
    objects: BTreeMap<String, Object>,
    /// By uid, the owners that each object was created with. The user never changes them.
    first_owners: HashMap<String, Vec<Owner>>,
    /// The uids of the objects that the user deletes.
    expected: HashSet<String>,
    /// The uids of a dependent and of its owner, as that owner's orphan deletion began.
    orphans: HashSet<(String, String)>,
    breaches: Vec<(Rule, String)>,
    /// How many objects the manager deleted.
    pub collected: usize,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Object {
    api_version: String,
    kind: String,
    metadata: Metadata,
    status: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: String,
    name: String,
    uid: String,
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
    owner_references: Vec<Owner>,
}

#[derive(Clone, Deserialize)]
struct Owner {
    uid: String,
}

impl CleanupJudge {
    /// Learns that the user is about to delete this object, since etcd does not say who did.
    pub fn expect_deletion(&mut self, uid: &str) {
        self.expected.insert(uid.to_owned());
    }

    /// Takes the next write, and returns a line that describes it.
    pub fn observe(&mut self, Change { key, object, .. }: Change) -> Result<String> {
        let before = self.objects.remove(&key);
        let Some(json) = object else {
            if let Some(before) = before {
                self.check_deletion(&before);
                self.check_content(&before);
            }
            return Ok(format!("{key} is gone"));
        };
        let object: Object = serde_json::from_str(&json).with_context(|| format!("cannot read {key}"))?;
        self.objects.insert(key, object.clone());
        match before {
            None => {
                self.first_owners.insert(object.metadata.uid.clone(), object.metadata.owner_references.clone());
                self.check_quotas(&object);
            }
            Some(before) if object.is_deleting() && !before.is_deleting() => {
                self.check_deletion(&before);
                self.note_orphans(&object);
            }
            Some(_) => {}
        }
        Ok(object.summary())
    }

    /// The rules that some write has broken.
    pub fn breaches(&self) -> &[(Rule, String)] {
        &self.breaches
    }

    /// What is still to be put right.
    pub fn unconverged(&self) -> Vec<(Rule, String)> {
        let unmet = |object: &Object| {
            let (rule, lack) = if object.is_deleting() {
                (Rule::Uncollected, "is still being deleted")
            } else if object.metadata.owner_references.iter().any(|owner| self.by_uid(&owner.uid).is_none()) {
                (Rule::Uncollected, "names an owner that is gone")
            } else if object.kind == "ResourceQuota" && object.status["hard"].is_null() {
                (Rule::Unconverged, "has no status")
            } else {
                return None;
            };
            Some((rule, format!("{} {lack}", object.title())))
        };
        self.objects.values().filter_map(unmet).collect()
    }

    fn by_uid(&self, uid: &str) -> Option<&Object> {
        self.objects.values().find(|object| object.metadata.uid == uid)
    }

    fn note_orphans(&mut self, owner: &Object) {
        if owner.waits_for("orphan") {
            let dependents = self.objects.values().filter(|object| object.names(&owner.metadata.uid));
            self.orphans.extend(dependents.map(|object| (object.metadata.uid.clone(), owner.metadata.uid.clone())));
        }
    }

    /// Judges an object as it was just before it was removed or marked as being deleted, whichever came first.
    fn check_deletion(&mut self, object: &Object) {
        let Metadata { namespace, uid, owner_references, .. } = &object.metadata;
        if object.is_deleting() || self.expected.contains(uid) {
            return;
        }
        self.collected += 1;
        let is_its_namespace = |other: &Object| other.kind == "Namespace" && other.metadata.name == *namespace;
        if self.objects.values().any(|other| is_its_namespace(other) && other.is_deleting()) {
            return;
        }
        // Once it is rid of the orphaning owner, it may still go with another one.
        let is_orphan = owner_references.is_empty()
            || owner_references.iter().any(|owner| self.orphans.contains(&(uid.clone(), owner.uid.clone())));
        // The first owners, so that removing a live owner's reference beforehand is no way round the rule.
        let mut owners = self.first_owners[uid].iter().filter_map(|owner| self.by_uid(&owner.uid));
        let live = owners.find(|owner| {
            !owner.is_deleting() || (!owner.waits_for("foregroundDeletion") && object.names(&owner.metadata.uid))
        });
        let (rule, detail) = match live {
            Some(owner) if !is_orphan || !owner.is_deleting() => (Rule::LiveOwner, format!("{} lives", owner.title())),
            _ if is_orphan => (Rule::OrphanDeleted, "it is an orphan".to_owned()),
            _ => return,
        };
        self.breaches.push((rule, format!("{} is deleted, although {detail}", object.title())));
    }

    fn check_content(&mut self, removed: &Object) {
        let content = self.objects.values().find(|object| object.metadata.namespace == removed.metadata.name);
        if let Some(content) = content.filter(|_| removed.kind == "Namespace") {
            self.breaches.push((Rule::ContentLeft, format!("{} is gone before {}", removed.title(), content.title())));
        }
    }

    /// The API server enforces the limits in a quota's status, and so none before it has one.
    fn check_quotas(&mut self, newcomer: &Object) {
        let neighbours = self.objects.values().filter(|other| other.metadata.namespace == newcomer.metadata.namespace);
        let count = neighbours.clone().filter(|other| other.kind == newcomer.kind).count();
        let resource = count_of(&newcomer.api_version, &newcomer.kind);
        for quota in neighbours.filter(|other| other.kind == "ResourceQuota") {
            let hard = quota.status["hard"][&resource].as_str().and_then(|hard| hard.parse::<usize>().ok());
            if let Some(hard) = hard.filter(|hard| count > *hard) {
                let detail = format!("{} allows {hard}, and {} makes {count}", quota.title(), newcomer.title());
                self.breaches.push((Rule::OverQuota, detail));
            }
        }
    }
}

/// A quota's name for the number of objects of a kind whose plural just adds an s.
pub(super) fn count_of(api_version: &str, kind: &str) -> String {
    let group = api_version.split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
    format!("count/{}s{group}", kind.to_lowercase())
}

impl Object {
    fn title(&self) -> String {
        format!("{} {}", self.kind, self.metadata.name)
    }

    fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn waits_for(&self, finalizer: &str) -> bool {
        self.is_deleting() && self.metadata.finalizers.iter().any(|held| held == finalizer)
    }

    fn names(&self, uid: &str) -> bool {
        self.metadata.owner_references.iter().any(|owner| owner.uid == uid)
    }

    /// One line for a timeline.
    fn summary(&self) -> String {
        let Metadata { uid, finalizers, owner_references, .. } = &self.metadata;
        let state = if self.kind == "ResourceQuota" {
            format!("uses {} of {}", self.status["used"], self.status["hard"])
        } else {
            let owners: Vec<_> = owner_references.iter().map(|owner| format!("{:.8}", owner.uid)).collect();
            format!("uid {uid:.8}, owners {owners:?}, finalizers {finalizers:?}")
        };
        format!("{}: {state}{}", self.title(), if self.is_deleting() { " deleting" } else { "" })
    }
}
