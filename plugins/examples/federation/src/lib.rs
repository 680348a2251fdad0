//! An example plugin that spreads the replicas of a FederatedDeployment over the member clusters.

mod kinds;
mod member;
mod spread;

use serde_json::Value;
use trimtab_sdk::Cluster;
use trimtab_sdk::prelude::*;

use crate::kinds::{Deployment, FederatedDeployment, Pod, Status};
use crate::member::Member;

/// The label with the workload's uid. An owner reference cannot point into another cluster.
const OWNER: &str = "example.com/federated-by";
const FINALIZER: &str = "example.com/federation";

#[derive(serde::Deserialize)]
struct Federation;

trimtab_sdk::export!(Federation);

impl Plugin for Federation {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("federation", "1.0.0")
            .defines(CustomResource::of::<FederatedDeployment>())
            .controller(Controller::of::<FederatedDeployment>("federation"))
            .writes_status::<FederatedDeployment>()
            .finalizes::<FederatedDeployment>()
            .reads::<Cluster>()
            .applies::<Deployment>()
            .may::<Deployment>(&[Permission::Delete])
            .reads::<Pod>()
            .selecting(Pod::KIND, Filter::new().label(OWNER, Is::Present)))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(workload) = snapshot.target::<FederatedDeployment>()? else { return Ok(()) };
        let clusters = snapshot.select::<Cluster>(Query::everywhere())?;
        let members: Vec<_> = clusters.iter().map(|cluster| Member::observe(cluster, &workload, snapshot)).collect();
        let wanted = |cluster: &Cluster| {
            let preferences = &workload.spec.clusters;
            preferences.get(cluster.name()).or(preferences.get("*")).filter(|_| !workload.is_deleting())
        };
        let limits: Vec<_> = clusters.iter().zip(&members).map(|(it, member)| member.limit(wanted(it))).collect();
        let shares = spread::spread(workload.spec.replicas, &limits);

        // A cluster that does not answer may still hold a Deployment.
        let is_clear = |member: &Member| !member.has_deployment && member.status.unreachable_since.is_none();
        if workload.is_deleting() && members.iter().all(is_clear) {
            plan.remove_finalizer(&workload, FINALIZER);
            return Ok(());
        }
        let held = match workload.is_deleting() {
            true => None,
            false => plan.add_finalizer(&workload, FINALIZER).map(|step| step.handle()),
        };
        let mut status = Status { observed_generation: workload.generation(), ..Status::default() };
        status.unplaced_replicas = workload.spec.replicas - shares.iter().sum::<u32>();
        for ((cluster, mut member), share) in clusters.iter().zip(members).zip(shares) {
            if wanted(cluster).is_none() && member.has_deployment {
                plan.delete(member.place);
            } else if member.status.ready && (share > 0 || member.has_deployment) {
                let notice = Notice::new("ApplyFailed", format!("Cannot apply in {}: {{error}}", cluster.name()));
                plan.apply(member.place, deployment(&workload, share)).force().on_failure(notice).after(held);
            }
            if let Some(due) = member.due {
                plan.requeue_after(due.since(snapshot.now()));
            }
            member.status.desired_replicas = share;
            status.replicas += member.status.replicas;
            status.ready_replicas += member.status.ready_replicas;
            status.clusters.insert(cluster.name().to_owned(), member.status);
        }
        plan.set_status(&workload, &workload.status, &status);
        Ok(())
    }
}

fn deployment(workload: &FederatedDeployment, replicas: u32) -> Value {
    let (own, mut template) = (json!({OWNER: workload.uid()}), workload.spec.template.clone());
    let mut metadata = template["metadata"].as_object().cloned().unwrap_or_default();
    let mut labels = metadata.get("labels").and_then(Value::as_object).cloned().unwrap_or_default();
    labels.insert(OWNER.to_owned(), workload.uid().into());
    metadata.insert("labels".to_owned(), labels.into());
    template["metadata"] = metadata.into();
    json!({
        "metadata": {"labels": own},
        "spec": {"replicas": replicas, "selector": {"matchLabels": own}, "template": template},
    })
}
