"""Keeps a ConfigMap with a message for each Greeting."""

from typing import Any

from trimtab import Kind, Manifest, Plan, Snapshot, export

# The plugin sees only the fields that are listed here, and only a change to those wakes it.
GREETING = Kind("example.com/v1", "Greeting", ["spec"])
CONFIG_MAP = Kind("v1", "ConfigMap", ["data"])


def describe(config: dict[str, Any]) -> Manifest:
    return Manifest("__name__", "0.1.0").controller("greeting", GREETING).applies(CONFIG_MAP)


def reconcile(snapshot: Snapshot, plan: Plan) -> None:
    greeting = snapshot.target()
    if greeting is None or greeting.is_deleting:
        # The garbage collector removes the ConfigMap with its owner.
        return
    # Plan this every time: the host sends it only if something differs.
    message = f"Hello, {greeting['spec']['who']}!"
    plan.apply_child(CONFIG_MAP, greeting, greeting.name, {"data": {"message": message}})


# `settings` names the members that the plugin's configuration may have.
WitWorld = export(describe, reconcile, settings=[])
