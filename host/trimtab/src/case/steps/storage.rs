//! The objects of a case, changed by requests as an API server would change them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use trimtab_core::api::{Key, Kind, ObjectRef, Verb};
use trimtab_core::execute::{ApiError, PlannedRequest};

use super::patch::{merge, retract};
use crate::case::schemas::{Schemas, kind_of};

pub(super) struct Storage<'a> {
    pub schemas: &'a Schemas,
    pub objects: BTreeMap<ObjectRef, Value>,
    /// Each change that no watch has delivered yet: the object before and after it.
    pub changes: Vec<(Option<Value>, Option<Value>)>,
    /// The latest resourceVersion.
    pub version: u128,
    /// The time, in RFC 3339.
    pub now: String,
    /// What each manager has last applied to an object or its subresource.
    applied: HashMap<(String, ObjectRef, Option<String>), Value>,
}

pub(super) fn reference(object: &Value) -> Result<ObjectRef> {
    let (kind, metadata) = (kind_of(object), &object["metadata"]);
    let name = metadata["name"].as_str().filter(|_| kind.validate().is_ok());
    let name = name.context("an object needs an apiVersion, a kind and a metadata.name")?;
    Ok(ObjectRef { kind, key: Key::new(metadata["namespace"].as_str(), name) })
}

fn not_found(object: &ObjectRef) -> ApiError {
    let mut error = ApiError::new(404, "NotFound", &format!("{object} not found"));
    error.status["details"] = json!({"name": object.key.name});
    error
}

fn invalid(object: &ObjectRef, cause: impl std::fmt::Display) -> ApiError {
    ApiError::new(422, "Invalid", &format!("{object} is invalid: {cause}"))
}

impl<'a> Storage<'a> {
    pub fn new(schemas: &'a Schemas, objects: Vec<Value>, now: String) -> Result<Self> {
        let (changes, applied) = Default::default();
        let mut this = Self { schemas, objects: BTreeMap::new(), changes, version: 0, now, applied };
        for mut object in objects {
            let reference = reference(&object)?;
            this.stamp(&mut object);
            ensure!(this.objects.insert(reference.clone(), object).is_none(), "{reference} is there twice");
        }
        Ok(this)
    }

    /// A step's merge patch, which may also create the object or set its status.
    pub fn change(&mut self, patch: &Value) -> Result<()> {
        let reference = reference(patch)?;
        let mut object = self.objects.get(&reference).cloned().unwrap_or_default();
        json_patch::merge(&mut object, patch);
        Ok(self.put(&reference, object).map(drop)?)
    }

    /// Removes an object, or marks it if it has finalizers.
    pub fn delete(&mut self, reference: &ObjectRef) -> Result<Value, ApiError> {
        let mut object = self.objects.get(reference).cloned().ok_or_else(|| not_found(reference))?;
        if object["metadata"]["deletionTimestamp"].is_null() {
            let mark = json!({"deletionTimestamp": self.now, "deletionGracePeriodSeconds": 0});
            json_patch::merge(&mut object["metadata"], &mark);
        }
        let marked = self.put(reference, object)?;
        Ok(if self.objects.contains_key(reference) { marked } else { json!({"kind": "Status", "status": "Success"}) })
    }

    /// Whether a kind is in the host's own cluster, or in a member whose Cluster does not say that it is down.
    pub fn is_reachable(&self, kind: &Kind) -> bool {
        let cluster = kind.cluster().map(|name| ObjectRef { kind: Kind::of_clusters(), key: Key::new(None, name) });
        cluster.and_then(|cluster| self.objects.get(&cluster)).is_none_or(|cluster| cluster["ready"] == true)
    }

    /// Answers one of the plugin's requests. It is an error if steps have no such request.
    pub fn request(&mut self, request: &PlannedRequest) -> Result<Result<Value, ApiError>> {
        let (body, part) = (serde_json::from_slice(&request.body).unwrap_or_default(), request.subresource.as_deref());
        let is_known =
            matches!((request.verb, part), (_, None | Some("status")) | (Verb::Create, Some("eviction" | "binding")));
        ensure!(
            is_known,
            "steps cannot use the subresource {}; test that in a case without steps",
            part.unwrap_or_default()
        );
        Ok(self.answer(request, body))
    }

    fn answer(&mut self, request: &PlannedRequest, body: Value) -> Result<Value, ApiError> {
        let PlannedRequest { verb, object: reference, subresource, field_manager, .. } = request;
        if !self.is_reachable(&reference.kind) {
            return Err(ApiError::new(0, "NotSent", "the cluster does not answer"));
        }
        let (old, part) = (self.objects.get(reference).cloned(), subresource.as_deref());
        let may_create = part.is_none() && matches!(verb, Verb::Create | Verb::Apply);
        let mut object = match &old {
            Some(_) if (*verb, part) == (Verb::Create, None) => {
                return Err(ApiError::new(409, "AlreadyExists", &format!("{reference} already exists")));
            }
            Some(old) => old.clone(),
            None if may_create => json!({}),
            None => return Err(not_found(reference)),
        };
        let conflict = || ApiError::new(409, "Conflict", &format!("{reference} has been modified"));
        let is_stale = |given: &Value| {
            let differs = |name: &&str| {
                !given[name].is_null() && old.as_ref().is_some_and(|it| it["metadata"][name] != given[name])
            };
            ["uid", "resourceVersion"].iter().any(differs)
        };
        if [&body["metadata"], &body["preconditions"], &body["deleteOptions"]["preconditions"]]
            .into_iter()
            .any(is_stale)
        {
            return Err(conflict());
        }
        match (verb, part) {
            (Verb::Get, _) => return Ok(object),
            (Verb::Delete, _) | (_, Some("eviction")) => return self.delete(reference),
            (_, Some("binding")) => {
                json_patch::merge(&mut object, &json!({"spec": {"nodeName": body["target"]["name"]}}))
            }
            (Verb::Create | Verb::Replace, _) => object = body,
            (Verb::MergePatch, _) => json_patch::merge(&mut object, &body),
            (Verb::StrategicPatch, _) => merge(&mut object, &body),
            (Verb::JsonPatch, _) => {
                let patch: json_patch::Patch =
                    serde_json::from_value(body).map_err(|cause| invalid(reference, cause))?;
                json_patch::patch(&mut object, &patch).map_err(|cause| invalid(reference, cause))?;
                if is_stale(&object["metadata"]) {
                    return Err(conflict());
                }
            }
            (Verb::Apply, _) => {
                let before =
                    self.applied.insert((field_manager.clone(), reference.clone(), subresource.clone()), body.clone());
                retract(&mut object, &before.unwrap_or_default(), &body);
                merge(&mut object, &body);
            }
        }
        if !object["metadata"].is_object() {
            return Err(invalid(reference, "it has no metadata"));
        }
        let old = old.unwrap_or_default();
        let (mut object, status) = match part {
            Some("status") if !self.schemas.has_status(&reference.kind) => return Err(not_found(reference)),
            Some("status") => (old, object["status"].take()),
            _ if self.schemas.has_status(&reference.kind) => (object, old["status"].clone()),
            _ => return self.put(reference, object),
        };
        json_patch::merge(&mut object, &json!({"status": null}));
        json_patch::merge(&mut object, &json!({"status": status}));
        self.put(reference, object)
    }

    fn put(&mut self, reference: &ObjectRef, mut object: Value) -> Result<Value, ApiError> {
        object["apiVersion"] = reference.kind.api_version.as_str().into();
        self.schemas.admit(&mut object).map_err(|cause| invalid(reference, cause))?;
        let old = self.objects.get(reference).cloned();
        if let Some(old) = &old {
            for member in ["uid", "resourceVersion", "creationTimestamp", "generation"] {
                object["metadata"][member] = old["metadata"][member].clone();
            }
        }
        let metadata = &object["metadata"];
        if !metadata["deletionTimestamp"].is_null() && metadata["finalizers"][0].is_null() {
            self.version += 1;
            self.applied.retain(|(_, of, _), _| of != reference);
            let last = self.objects.remove(reference).map(|mut last| {
                last["metadata"]["resourceVersion"] = self.version.to_string().into();
                last
            });
            self.changes.push((last, None));
        } else if old.as_ref() != Some(&object) {
            let is_spec = |(name, _): &(&String, &Value)| !["metadata", "status"].contains(&name.as_str());
            let spec =
                |object: &Value| json!(BTreeMap::from_iter(object.as_object().into_iter().flatten().filter(is_spec)));
            if old.as_ref().is_some_and(|old| spec(old) != spec(&object)) {
                object["metadata"]["generation"] = (object["metadata"]["generation"].as_i64().unwrap_or(1) + 1).into();
            }
            self.stamp(&mut object);
            self.objects.insert(reference.clone(), object.clone());
            self.changes.push((old, Some(object.clone())));
        }
        Ok(object)
    }

    fn stamp(&mut self, object: &mut Value) {
        self.version += 1;
        let mut metadata =
            json!({"uid": format!("uid-{}", self.version), "creationTimestamp": self.now, "generation": 1});
        json_patch::merge(&mut metadata, &object["metadata"]);
        metadata["resourceVersion"] = self.version.to_string().into();
        object["metadata"] = metadata;
    }
}
