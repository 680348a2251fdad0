//! An example operator. Each Website gets a Deployment that serves a ConfigMap's files, a token that is generated
//! once and, if it is exposed, a Service and an entry in its namespace's directory.

mod children;
mod kinds;

use trimtab_sdk::prelude::*;

use crate::kinds::{ConfigMap, Deployment, Secret, Service, Website};

/// The ConfigMap that lists a namespace's exposed sites. They share it, so no garbage collector removes an entry.
const DIRECTORY: &str = "websites";
/// Holds a Website until its entry is gone.
const FINALIZER: &str = "example.com/directory";

#[derive(serde::Deserialize)]
struct Operator;

trimtab_sdk::export!(Operator);

impl Plugin for Operator {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("website", "1.0.0")
            .controller(Controller::of::<Website>("website"))
            .writes_status::<Website>()
            .finalizes::<Website>()
            .applies::<Deployment>()
            .applies::<Service>()
            .may::<Service>(&[Permission::Delete])
            .applies::<ConfigMap>()
            .reads::<Secret>()
            .may::<Secret>(&[Permission::Create]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(site) = snapshot.target::<Website>()? else { return Ok(()) };
        if site.is_deleting() {
            let unlisted = unlist(&site, snapshot, plan)?;
            if let Some(release) = plan.remove_finalizer(&site, FINALIZER) {
                release.after(unlisted);
            }
            return Ok(());
        }

        let held = plan.add_finalizer(&site, FINALIZER).map(|step| step.handle());
        let mut ready = serve(&site, held, snapshot, plan)?;
        if !site.spec.expose {
            withdraw(&site, snapshot, plan)?;
        }
        if let Some(refusal) = plan.check_writes(snapshot)? {
            ready = Condition::new("Ready", false, "WriteFailed", &refusal.message);
        }

        let mut status = site.status.clone();
        status.observed_generation = site.generation();
        status.conditions.set(ready, snapshot.now());
        plan.set_status(&site, &site.status, &status);
        Ok(())
    }
}

/// Plans the children that are wanted, and returns the Ready condition. What stands in the way has been read, so
/// the site runs again when that changes.
fn serve(site: &Website, held: Option<Handle>, snapshot: &Snapshot, plan: &mut Plan) -> Result<Condition> {
    let (namespace, name) = (site.namespace(), site.name());
    let not_ready = |reason, message: String| Ok(Condition::new("Ready", false, reason, &message));

    let deployment = snapshot.get::<Deployment>(namespace, name)?;
    if deployment.as_ref().is_some_and(|found| !found.is_controlled_by(site)) {
        return not_ready("NameTaken", format!("Deployment {name} belongs to something else"));
    }
    if site.spec.expose && snapshot.get::<Service>(namespace, name)?.is_some_and(|found| !found.is_controlled_by(site))
    {
        return not_ready("NameTaken", format!("Service {name} belongs to something else"));
    }
    let Some(content) = snapshot.get::<ConfigMap>(namespace, &site.spec.content)? else {
        return not_ready("ContentMissing", format!("ConfigMap {} does not exist", site.spec.content));
    };

    let secret = children::secret_name(site);
    if snapshot.get::<Secret>(namespace, &secret)?.is_none() {
        // Unlike an apply, a create cannot overwrite a token.
        plan.create_child::<Secret>(site, &secret, children::secret(&snapshot.random_bytes(16)));
    }
    plan.apply_child::<Deployment>(site, name, children::deployment(site, &content));
    if site.spec.expose {
        plan.apply_child::<Service>(site, name, children::service(site));
        // Each key has its own field manager, so this leaves the other sites' entries alone.
        let url = format!("http://{name}.{}.svc", namespace.unwrap_or_default());
        plan.apply(ObjectRef::to::<ConfigMap>(namespace, DIRECTORY), json!({"data": {name: url}})).force().after(held);
    }

    if deployment.is_some_and(|found| has_rolled_out(&found, site, &content)) {
        return Ok(Condition::new("Ready", true, "Available", "Every replica serves the current content"));
    }
    not_ready("Progressing", format!("Deployment {name} is rolling out"))
}

fn has_rolled_out(deployment: &Deployment, site: &Website, content: &ConfigMap) -> bool {
    let status = &deployment.status;
    deployment.annotation(children::REVISION) == Some(&children::revision(site, content))
        && status.observed_generation == deployment.generation()
        && [status.replicas, status.updated_replicas, status.available_replicas] == [site.spec.replicas; 3]
}

/// Prunes what only an exposed site has.
fn withdraw(site: &Website, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    for service in snapshot.select::<Service>(Query::controlled_by(site))? {
        if !service.is_deleting() {
            plan.delete(&service);
        }
    }
    unlist(site, snapshot, plan).map(drop)
}

/// Removes the site's entry from the directory, if it has one.
fn unlist(site: &Website, snapshot: &Snapshot, plan: &mut Plan) -> Result<Option<Handle>> {
    let directory = snapshot.get::<ConfigMap>(site.namespace(), DIRECTORY)?;
    let listing = directory.filter(|directory| directory.data.contains_key(site.name()));
    Ok(listing.map(|directory| plan.merge_patch(&directory, json!({"data": {site.name(): null}})).handle()))
}
