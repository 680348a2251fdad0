"""Defaulting, validation, and conversion between `spec.size` of v1alpha1 and `spec.storage.size` of v1."""

import re
from typing import Any

from trimtab import Admission

LATEST = "3.4"


def with_defaults(spec: dict[str, Any]) -> dict[str, Any]:
    return {"version": LATEST, **spec, "storage": {"size": "1Gi", **spec.get("storage", {})}}


def admit(request: Admission) -> None:
    spec = with_defaults(request.object.get("spec", {}))
    if request.webhook == "default":
        request.object["spec"] = spec
        return
    old = with_defaults(request.old_object.get("spec", {})) if request.operation == "UPDATE" else None
    # What is stored already must not block a change of its labels or finalizers.
    if spec == old:
        return
    version = numbers(spec["version"])
    if not version:
        request.deny(f"spec.version must be a version such as {LATEST}")
    elif old and version < numbers(old["version"]):
        request.deny(f"spec.version cannot go back from {old['version']}")
    elif version < numbers(LATEST):
        request.warn(f"version {spec['version']} is outdated")
    if old and spec["storage"] != old["storage"]:
        request.deny("spec.storage cannot be changed")


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")] if re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}", version) else []


def convert(database: dict[str, Any], api_version: str) -> None:
    spec = database.get("spec", {})
    if api_version == "example.com/v1":
        if "size" in spec:
            spec["storage"] = {"size": spec.pop("size")}
    elif (size := spec.pop("storage", {}).get("size")) is not None:
        spec["size"] = size
