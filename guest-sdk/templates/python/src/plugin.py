"""Keeps a ConfigMap with a message for each Greeting."""

from dataclasses import dataclass
from typing import Annotated, Any

from trimtab import Kind, Manifest, Plan, Snapshot, TypedKind, export


@dataclass
class Spec:
    who: Annotated[str, "Whom to greet."]


@dataclass
class Greeting:
    spec: Spec


# The plugin sees only the fields of the class, or those that are listed, and only a change to those wakes it.
GREETING = TypedKind("example.com/v1", Greeting)
CONFIG_MAP = Kind("v1", "ConfigMap", ["data"])


def describe(config: dict[str, Any]) -> Manifest:
    return Manifest("__name__", "0.1.0").defines(GREETING).controller("greeting", GREETING).applies(CONFIG_MAP)


def reconcile(snapshot: Snapshot, plan: Plan) -> None:
    greeting = snapshot.target()
    if greeting is None or greeting.is_deleting:
        # The garbage collector removes the ConfigMap with its owner.
        return
    # Plan this every time: the host sends it only if something differs.
    message = f"Hello, {GREETING.parse(greeting).spec.who}!"
    plan.apply_child(CONFIG_MAP, greeting, greeting.name, {"data": {"message": message}})


# `settings` names the members that the plugin's configuration may have.
WitWorld = export(describe, reconcile, settings=[])
