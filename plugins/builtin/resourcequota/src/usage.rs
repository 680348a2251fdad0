//! Counting what the cache shows under each of a quota's names.

use std::cell::OnceCell;

use serde::de::{DeserializeOwned, IgnoredAny};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ApiGroupVersion, ApiResource, Key, Quantity};

use crate::pod::{self, Pod};
use crate::resource_claim::{ResourceClaim, device_class};
use crate::resources::{number, read};
use crate::scope::Scope;
use crate::service::{self, Service};
use crate::volume_claim::{self, PersistentVolumeClaim};

/// The object counts that need no `count/`, besides those of Services and claims.
const SHORT_NAMES: [(&str, &str); 4] = [
    ("configmaps", "ConfigMap"),
    ("replicationcontrollers", "ReplicationController"),
    ("resourcequotas", "ResourceQuota"),
    ("secrets", "Secret"),
];
const VERBS: [&str; 4] = ["create", "list", "watch", "delete"];

/// The usage under one name, and the kind whose objects make it up.
pub struct Count {
    pub kind: Kind,
    pub amount: Quantity,
}

impl Count {
    fn new(kind: Kind, amount: Quantity) -> Self {
        // As the API server would store it, which caps a binary quantity.
        Self { kind, amount: read(&amount.max(number(0)).to_string()) }
    }
}

type Objects<T> = OnceCell<Result<Vec<T>>>;

/// Reads a kind only when a name needs it, so that no other kind wakes the quota.
pub struct Counter<'a> {
    snapshot: &'a Snapshot<'a>,
    namespace: &'a str,
    scopes: Vec<Scope>,
    pods: Objects<Pod>,
    services: Objects<Service>,
    volume_claims: Objects<PersistentVolumeClaim>,
    resource_claims: Objects<ResourceClaim>,
}

impl<'a> Counter<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>, namespace: &'a str, scopes: Vec<Scope>) -> Self {
        let (pods, services, volume_claims, resource_claims) = Default::default();
        Self { snapshot, namespace, scopes, pods, services, volume_claims, resource_claims }
    }

    /// Gives `None` for a name that stands for nothing in this cluster, and an error if the usage is unknown for now.
    pub fn count(&self, name: &str, plan: &mut Plan) -> Result<Option<Count>> {
        // A class may have a name such as `requests.fast`, so classes come before Pods.
        let count = if let Some(measure) = volume_claim::Measure::named(name) {
            let claims = self.all(&self.volume_claims)?.iter();
            let in_scope = claims.filter(|claim| self.scopes.iter().all(|scope| claim.is_in(scope)));
            Count::new(PersistentVolumeClaim::KIND, in_scope.map(|claim| claim.usage(measure)).sum())
        } else if let Some(class) = device_class(name) {
            if !self.snapshot.is_served(&ResourceClaim::KIND)? {
                return self.unserved(ResourceClaim::KIND.group());
            }
            let claims = self.all(&self.resource_claims)?;
            self.unscoped(ResourceClaim::KIND, claims.iter().map(|claim| claim.devices(class)).sum())
        } else if let Some(measure) = pod::Measure::named(name) {
            self.count_pods(measure, plan)?
        } else if let Some(measure) = service::Measure::named(name) {
            let services = self.all(&self.services)?;
            self.unscoped(Service::KIND, services.iter().map(|service| service.usage(measure)).sum())
        } else if let Some((_, kind)) = SHORT_NAMES.into_iter().find(|(short, _)| *short == name) {
            self.count_objects(Kind::new("v1", kind))?
        } else if let Some(resource) = name.strip_prefix("count/") {
            return self.count_resource(resource);
        } else {
            return Ok(None);
        };
        Ok(Some(count))
    }

    fn count_pods(&self, measure: pod::Measure, plan: &mut Plan) -> Result<Count> {
        let (now, mut total) = (self.snapshot.now(), number(0));
        for pod in self.all(&self.pods)?.iter().filter(|pod| self.scopes.iter().all(|scope| pod.is_in(scope))) {
            total = total + pod.usage(measure, now);
            if let Some(lapse) = pod.lapses_at().filter(|_| measure != pod::Measure::Stored && pod.is_active(now)) {
                plan.requeue_after(lapse.since(now));
            }
        }
        Ok(Count::new(Pod::KIND, total))
    }

    /// Takes `RESOURCE.GROUP`, or `RESOURCE` in the core group.
    fn count_resource(&self, qualified: &str) -> Result<Option<Count>> {
        let (resource, group) = qualified.split_once('.').unwrap_or((qualified, ""));
        if resource == "events" && matches!(group, "" | "events.k8s.io") {
            return Ok(None);
        }
        let served: Vec<ApiResource> =
            self.snapshot.select(Query::everywhere().field("resource", Is::equal(resource)))?;
        match served.iter().find(|served| served.group == group && served.preferred) {
            Some(served) if is_countable(served) => self.count_objects(served.served_kind()).map(Some),
            Some(_) => Ok(None),
            None => self.unserved(group),
        }
    }

    fn count_objects(&self, kind: Kind) -> Result<Count> {
        let objects: Vec<IgnoredAny> = self.snapshot.select_as(kind.clone(), Query::in_namespace(self.namespace))?;
        Ok(self.unscoped(kind, number(objects.len())))
    }

    /// For a kind that discovery lacks, which proves nothing while its group does not answer.
    fn unserved(&self, group: &str) -> Result<Option<Count>> {
        let versions: Vec<ApiGroupVersion> = self.snapshot.select(Query::everywhere())?;
        match versions.iter().find(|version| version.group == group && version.stale) {
            Some(version) => Err(Error::retry(format!("the server of {} does not answer", version.api_version()))),
            None => Ok(None),
        }
    }

    /// For a kind whose objects are in no scope.
    fn unscoped(&self, kind: Kind, amount: Quantity) -> Count {
        Count::new(kind, if self.scopes.is_empty() { amount } else { number(0) })
    }

    fn all<'o, T: Object + DeserializeOwned>(&self, objects: &'o Objects<T>) -> Result<&'o [T]> {
        let found = objects.get_or_init(|| self.snapshot.select(Query::in_namespace(self.namespace)));
        found.as_deref().map_err(Error::clone)
    }
}

fn is_countable(resource: &ApiResource) -> bool {
    // An aggregated API may call a kind anything, and a plan that names such a kind would be refused whole.
    let sample = ObjectRef { kind: resource.served_kind(), key: Key::new(None, "any") };
    resource.namespaced && VERBS.into_iter().all(|verb| resource.has_verb(verb)) && sample.is_addressable()
}
