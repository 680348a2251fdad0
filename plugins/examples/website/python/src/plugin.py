"""An example operator.

Each Website gets a Deployment that serves a ConfigMap's files, a token that is generated once and, if it is exposed,
a Service and an entry in its namespace's directory.
"""

from typing import Any

import children
from kinds import CONFIG_MAP, DEPLOYMENT, SECRET, SERVICE, WEBSITE
from trimtab import Condition, Manifest, Object, Plan, Snapshot, Step, export, with_condition

# The ConfigMap that lists a namespace's exposed sites. They share it, so no garbage collector removes an entry.
DIRECTORY = "websites"
# Holds a Website until its entry is gone.
FINALIZER = "example.com/directory"


def describe(config: dict[str, Any]) -> Manifest:
    return (
        Manifest("website", "1.0.0")
        .controller("website", WEBSITE)
        .writes_status(WEBSITE)
        .finalizes(WEBSITE)
        .applies(DEPLOYMENT)
        .applies(SERVICE)
        .may(SERVICE, "delete")
        .applies(CONFIG_MAP)
        .reads(SECRET)
        .may(SECRET, "create")
    )


def reconcile(snapshot: Snapshot, plan: Plan) -> None:
    site = snapshot.target()
    if site is None:
        return
    if site.is_deleting:
        plan.remove_finalizer(site, FINALIZER, after=[unlist(site, snapshot, plan)])
        return

    held = plan.add_finalizer(site, FINALIZER)
    ready = serve(site, held, snapshot, plan)
    if not site["spec"]["expose"]:
        withdraw(site, snapshot, plan)
    if (failure := plan.check_writes(snapshot)) is not None:
        ready = not_ready("WriteFailed", failure)

    conditions = with_condition(site.get("status", {}).get("conditions"), ready, snapshot.now)
    plan.set_status(site, {"observedGeneration": site.generation, "conditions": conditions})


def serve(site: Object, held: Step | None, snapshot: Snapshot, plan: Plan) -> Condition:
    """Plan the children that are wanted, and return the Ready condition.

    What stands in the way has been read, so the site runs again when that changes.
    """
    namespace, name, spec = site.namespace, site.name, site["spec"]

    deployment = snapshot.get(DEPLOYMENT, namespace, name)
    if deployment and not deployment.is_controlled_by(site):
        return not_ready("NameTaken", f"Deployment {name} belongs to something else")
    if spec["expose"] and (service := snapshot.get(SERVICE, namespace, name)) and not service.is_controlled_by(site):
        return not_ready("NameTaken", f"Service {name} belongs to something else")
    content = snapshot.get(CONFIG_MAP, namespace, spec["content"])
    if content is None:
        return not_ready("ContentMissing", f"ConfigMap {spec['content']} does not exist")

    secret = children.secret_name(site)
    if snapshot.get(SECRET, namespace, secret) is None:
        # Unlike an apply, a create cannot overwrite a token.
        plan.create_child(SECRET, site, secret, children.secret(snapshot.random_bytes(16)))
    digest = children.checksum(content)
    plan.apply_child(DEPLOYMENT, site, name, children.deployment(site, digest))
    if spec["expose"]:
        plan.apply_child(SERVICE, site, name, children.service(site))
        # Each key has its own field manager, so this leaves the other sites' entries alone.
        entry = {"data": {name: f"http://{name}.{namespace}.svc"}}
        plan.apply(CONFIG_MAP.ref(namespace, DIRECTORY), entry, force=True, after=[held])

    if deployment and has_rolled_out(deployment, site, digest):
        message = "Every replica serves the current content"
        return Condition(type="Ready", status="True", reason="Available", message=message)
    return not_ready("Progressing", f"Deployment {name} is rolling out")


def not_ready(reason: str, message: str) -> Condition:
    return Condition(type="Ready", status="False", reason=reason, message=message)


def has_rolled_out(deployment: Object, site: Object, digest: str) -> bool:
    status = deployment.get("status", {})
    counts = [status.get(count, 0) for count in ("replicas", "updatedReplicas", "availableReplicas")]
    return bool(
        deployment["metadata"].get("annotations", {}).get(children.REVISION) == children.revision(site, digest)
        and status.get("observedGeneration", 0) == deployment.generation
        and counts == [site["spec"]["replicas"]] * 3
    )


def withdraw(site: Object, snapshot: Snapshot, plan: Plan) -> None:
    """Prune what only an exposed site has."""
    for service in snapshot.children(SERVICE, site):
        if not service.is_deleting:
            plan.delete(service)
    unlist(site, snapshot, plan)


def unlist(site: Object, snapshot: Snapshot, plan: Plan) -> Step | None:
    """Remove the site's entry from the directory, if it has one."""
    directory = snapshot.get(CONFIG_MAP, site.namespace, DIRECTORY)
    if directory is None or site.name not in directory.get("data", {}):
        return None
    return plan.merge_patch(directory, {"data": {site.name: None}})


WitWorld = export(describe, reconcile)
