"""Copies each ConfigMap into every member cluster that is ready and has none of that name."""

from typing import Any

from trimtab import CLUSTER, Kind, Manifest, Plan, Snapshot, export, in_cluster

CONFIG_MAP = Kind("v1", "ConfigMap", ["data"])


def describe(config: dict[str, Any]) -> Manifest:
    manifest = Manifest("copier", "1.0.0").controller("copier", CONFIG_MAP)
    return manifest.reads(CLUSTER).applies(in_cluster(CONFIG_MAP, "*"))


def reconcile(snapshot: Snapshot, plan: Plan) -> None:
    original = snapshot.target()
    for cluster in snapshot.select(CLUSTER, None):
        there = in_cluster(CONFIG_MAP, cluster.name)
        if original and cluster["ready"] and not snapshot.get(there, original.namespace, original.name):
            plan.apply(there.ref(original.namespace, original.name), {"data": original["data"]})


WitWorld = export(describe, reconcile)
