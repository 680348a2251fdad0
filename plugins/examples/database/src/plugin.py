"""An example with webhooks, a health check and metrics.

Each Database gets a CouchDB in a StatefulSet, a Service, and a password that is generated once.
"""

from datetime import timedelta
from typing import Any

import webhooks

import children
from trimtab import (
    Condition,
    HttpRequest,
    Kind,
    Manifest,
    Object,
    Plan,
    Retry,
    Snapshot,
    export_with_webhooks,
    with_condition,
)

DATABASE = Kind("example.com/v1", "Database", ["spec"])
STATEFUL_SET = Kind("apps/v1", "StatefulSet", ["spec"])
SERVICE = Kind("v1", "Service", ["spec"])
# That it exists is all that matters, so no Secret's value reaches the plugin.
SECRET = Kind("v1", "Secret", [])


def describe(config: dict[str, Any]) -> Manifest:
    return (
        Manifest("database", "1.0.0")
        .controller("database", DATABASE)
        .writes_status(DATABASE)
        .applies(STATEFUL_SET)
        .applies(SERVICE)
        .reads(SECRET)
        .may(SECRET, "create")
        .calls(f"http://*.*.svc:{children.PORT}/_up", "GET")
        .gauge("ready", "1 if a Database answers its health check.", ["namespace", "database"])
        .webhook("convert", "conversion", DATABASE)
        .webhook("default", "mutating", DATABASE)
        .webhook("validate", "validating", DATABASE)
    )


def reconcile(snapshot: Snapshot, plan: Plan) -> None:
    database = snapshot.target()
    if database is None or database.is_deleting:
        return
    reason, message = serve(database, snapshot, plan)
    is_ready = reason == "Healthy"
    ready = Condition(type="Ready", status="True" if is_ready else "False", reason=reason, message=message)
    conditions = with_condition(database.get("status", {}).get("conditions"), ready, snapshot.now)
    plan.set_status(database, {"observedGeneration": database.generation, "conditions": conditions})
    plan.metric("ready", int(is_ready), {"namespace": database.namespace or "", "database": database.name})
    plan.requeue_after(timedelta(seconds=30 if is_ready else 2))


def serve(database: Object, snapshot: Snapshot, plan: Plan) -> tuple[str, str]:
    """Plan the children, and return the reason and the message of the Ready condition."""
    namespace, name = database.namespace, database.name
    found = {kind: snapshot.get(kind, namespace, name) for kind in (SECRET, SERVICE, STATEFUL_SET)}
    for kind, child in found.items():
        if child and not child.is_controlled_by(database):
            return "NameTaken", f"{kind.kind} {name} belongs to something else"

    if found[SECRET] is None:
        # Unlike an apply, a create cannot overwrite a password.
        plan.create_child(SECRET, database, name, children.secret(snapshot.random_bytes(16)))
    plan.apply_child(SERVICE, database, name, children.service(name))
    # It may have been stored before the webhooks were there.
    spec = webhooks.with_defaults(database.get("spec", {}))
    plan.apply_child(STATEFUL_SET, database, name, children.stateful_set(name, spec))
    if (failure := plan.check_writes(snapshot)) is not None:
        return "WriteFailed", failure

    health_check = HttpRequest("GET", f"http://{name}.{namespace}.svc:{children.PORT}/_up")
    try:
        plan.call(snapshot, "health", health_check).success()
    except Retry as error:
        return "Unhealthy", str(error)
    return "Healthy", "It answers its health check"


WitWorld = export_with_webhooks(describe, reconcile, admit=webhooks.admit, convert=webhooks.convert)
