"""Conditions, and writing only what differs."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypedDict


class Condition(TypedDict):
    """An entry of `status.conditions`. The reason is a word in UpperCamelCase."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    observedGeneration: NotRequired[int]
    lastTransitionTime: NotRequired[str]


def with_condition(conditions: Iterable[Condition] | None, wanted: Condition, now: datetime) -> list[Condition]:
    """Copy the conditions, with `wanted` in place of its type's. `lastTransitionTime` moves only with the status."""
    result = list(conditions or ())
    stamped = wanted.copy()
    stamped["lastTransitionTime"] = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for index, held in enumerate(result):
        if held["type"] != wanted["type"]:
            continue
        if held.get("status") == wanted["status"] and held.get("lastTransitionTime"):
            stamped["lastTransitionTime"] = held["lastTransitionTime"]
        # The API server drops empty text from built-in kinds, which must not look like a change.
        if any(held.get(member, "") != value for member, value in wanted.items()):
            result[index] = stamped
        return result
    return [*result, stamped]


def merge_diff(current: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """The merge patch from `current` to `wanted`. As in such a patch, a null member is an absent one."""
    patch: dict[str, Any] = {}
    for name in wanted | current:
        old, new = current.get(name), wanted.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            if inner := merge_diff(old, new):
                patch[name] = inner
        elif old != new:
            patch[name] = new
    return patch
