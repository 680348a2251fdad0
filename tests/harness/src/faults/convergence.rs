//! What must hold once the faults have stopped.

use serde_json::Value;

use super::judge::Rule;
use super::workload_rules::serves;
use super::world::{Stored, World};

/// What an object still lacks. Services and budgets select the Pods of their own name.
pub(super) fn unmet(world: &World, object: &Stored, nodes: usize) -> Option<(Rule, String)> {
    let name = &object.metadata.name;
    let lack = match &*object.kind {
        "Pod" if object.is_tracked() && world.owner_of(object).is_none_or(|job| job.holds("Complete")) => {
            return Some((Rule::Stranded, format!("{} keeps its finalizer", object.title())));
        }
        "Pod" if !object.is_deleting() && object.owner().is_some() && world.owner_of(object).is_none() => {
            return Some((Rule::Uncollected, format!("{} names an owner that is gone", object.title())));
        }
        "Pod" => object.is_deleting().then(|| "is not gone".to_owned()),
        "Job" if world.owner_of(object).is_some() => Some("has outlived its TTL".to_owned()),
        "CronJob" => runs(object),
        "HorizontalPodAutoscaler" => {
            let set = world.all("StatefulSet").find(|set| set.spec.replicas != object.spec.min_replicas);
            set.map(|set| format!("has not scaled {}", set.title()))
        }
        "PersistentVolumeClaim" => object.owner().map(|_| "has an owner, although it is to be retained".to_owned()),
        "Job" => (!object.holds("Complete")).then(|| "is not complete".to_owned()),
        "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            fleet(object, world.owned("Pod", object), object.spec.replicas)
        }
        "Deployment" => fleet(object, world.app(name), object.spec.replicas),
        "DaemonSet" => fleet(object, world.owned("Pod", object), nodes),
        "PodDisruptionBudget" => status(object, world.app(name).filter(|pod| serves(pod)).count()),
        "Service" => addresses(world, object),
        _ => None,
    };
    lack.map(|lack| (Rule::Unconverged, format!("{} {lack}", object.title())))
}

fn fleet<'w>(owner: &Stored, pods: impl Iterator<Item = &'w Stored>, wanted: usize) -> Option<String> {
    let active: Vec<_> = pods.filter(|pod| pod.is_active()).collect();
    let fit = active.iter().filter(|pod| serves(pod) && pod.edition() == owner.edition()).count();
    if (active.len(), fit) != (wanted, wanted) {
        return Some(format!("wants {wanted} Pods and has {}, of which {fit} are current and ready", active.len()));
    }
    status(owner, wanted)
}

/// Its schedule is a [minute after New Year](crate::workloads::new_year).
fn runs(cron: &Stored) -> Option<String> {
    let (minute, status) = (cron.spec.schedule.split(' ').next().unwrap_or_default(), &cron.status);
    let is_done =
        status.last_schedule_time.ends_with(&format!("-01-01T00:{minute:0>2}:00Z")) && status.active.is_null();
    (!is_done).then(|| format!("last ran at {}, and has {} active", status.last_schedule_time, status.active))
}

fn status(object: &Stored, ready: usize) -> Option<String> {
    let (reported, true_values) =
        ((object.status.ready_replicas, object.status.observed_generation), (ready, object.metadata.generation));
    (reported != true_values).then(|| format!("reports {reported:?} as ready Pods and generation, not {true_values:?}"))
}

fn addresses(world: &World, service: &Stored) -> Option<String> {
    fn each(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    fn sorted<'a>(addresses: impl Iterator<Item = Option<&'a str>>) -> Vec<&'a str> {
        let mut addresses: Vec<_> = addresses.flatten().collect();
        addresses.sort_unstable();
        addresses
    }
    let name = &service.metadata.name;
    let endpoints = world.all("Endpoints").find(|endpoints| endpoints.metadata.name == *name);
    let subsets = endpoints.into_iter().flat_map(|endpoints| each(&endpoints.subsets));
    let listed = sorted(subsets.flat_map(|subset| each(&subset["addresses"])).map(|address| address["ip"].as_str()));
    let selected = sorted(world.app(name).filter(|pod| serves(pod)).map(|pod| Some(&*pod.status.pod_ip)));
    let (wanted, owner) = match endpoints {
        Some(mirrored) if service.spec.selector.is_null() && selected.is_empty() => (listed.clone(), mirrored),
        _ => (selected, service),
    };
    let sliced = world.owned("EndpointSlice", owner).flat_map(|slice| each(&slice.endpoints));
    let sliced = sorted(sliced.map(|endpoint| endpoint["addresses"][0].as_str()));
    (listed != wanted || sliced != wanted)
        .then(|| format!("is served by {wanted:?}, but has {listed:?} in Endpoints and {sliced:?} in slices"))
}
