//! What one member cluster has of a workload, and how much of it it can take.

use trimtab_sdk::Cluster;
use trimtab_sdk::prelude::*;

use crate::OWNER;
use crate::kinds::{ClusterStatus, Deployment, FederatedDeployment, Full, Pod, Preference};

pub struct Member {
    pub place: ObjectRef,
    /// Whether the workload's own Deployment is seen there, and is not being deleted.
    pub has_deployment: bool,
    pub status: ClusterStatus,
    /// When its Pods or its silence next have to be judged.
    pub due: Option<Time>,
    has_failed: bool,
}

impl Member {
    pub fn observe(cluster: &Cluster, workload: &FederatedDeployment, snapshot: &Snapshot) -> Self {
        let (name, now) = (cluster.name(), snapshot.now());
        let place = ObjectRef::to::<Deployment>(workload.namespace(), workload.name()).in_cluster(name);
        let before = workload.status.clusters.get(name).cloned().unwrap_or_default();
        // Other Pods may well fit, and a changed spec is a way to ask for another try.
        let is_same_spec = workload.status.observed_generation == workload.generation();
        let full = before.full.filter(|full| is_same_spec && now < full.until);
        let status = ClusterStatus { full, ..ClusterStatus::default() };
        let mut member = Self { place, has_deployment: false, status, due: None, has_failed: false };
        let read = || -> Result<(Option<Deployment>, Vec<Pod>)> {
            let own = Query::beside(workload).label(OWNER, Is::equal(workload.uid()));
            Ok((snapshot.get_as(member.place.clone())?, snapshot.select_as(Pod::KIND.in_cluster(name), own)?))
        };
        match if cluster.ready { read().map_err(|error| error.to_string()) } else { Err(cluster.message.clone()) } {
            Err(message) => {
                let since = before.unreachable_since.or(cluster.since.filter(|_| !cluster.ready)).unwrap_or(now);
                let failover = since + seconds(workload.spec.failover_seconds);
                (member.status.message, member.status.unreachable_since) = (message, Some(since));
                (member.has_failed, member.due) = (failover <= now, Some(failover).filter(|due| now < *due));
            }
            Ok((Some(other), _)) if other.labels().get(OWNER).is_none_or(|owner| owner != workload.uid()) => {
                (member.status.message, member.has_failed) = ("Another Deployment has its name".to_owned(), true);
            }
            Ok((deployment, pods)) => {
                member.has_deployment = deployment.as_ref().is_some_and(|it| !it.is_deleting());
                let counts = deployment.map(|it| it.status).unwrap_or_default();
                (member.status.replicas, member.status.ready_replicas) = (counts.replicas, counts.ready_replicas);
                member.status.ready = true;
                member.judge(&pods, workload, now);
            }
        }
        member
    }

    fn judge(&mut self, pods: &[Pod], workload: &FederatedDeployment, now: Time) {
        let active = || pods.iter().filter(|pod| pod.is_active());
        let patience = seconds(workload.spec.unschedulable_seconds);
        let deadlines = || active().filter_map(|pod| Some(pod.unschedulable_since()? + patience));
        if deadlines().any(|deadline| deadline <= now) {
            let until = self.status.full.map_or(now + seconds(workload.spec.full_seconds.max(1)), |full| full.until);
            self.status.full = Some(Full { capacity: (active().count() - deadlines().count()) as u32, until });
        }
        self.due = deadlines().filter(|due| now < *due).chain(self.status.full.map(|full| full.until)).min();
    }

    /// The preference, held to what the cluster can take.
    pub fn limit(&self, wanted: Option<&Preference>) -> Preference {
        let Some(wanted) = wanted.filter(|_| !self.has_failed) else {
            return Preference { weight: 0, min: 0, max: None };
        };
        Preference { max: wanted.max.into_iter().chain(self.status.full.map(|full| full.capacity)).min(), ..*wanted }
    }
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
