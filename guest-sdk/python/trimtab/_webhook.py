"""Admission and conversion webhooks. `docs/webhooks.md` specifies them."""

from collections.abc import Callable, Mapping
from typing import Any

from ._objects import present, to_json


class Admission:
    """A request that the API server asks about. It is allowed unless it is denied."""

    def __init__(self, webhook: str, config: dict[str, Any], request: Mapping[str, Any]) -> None:
        self.webhook = webhook
        """The name of the webhook that is asked."""
        self.config = config
        """The operator's configuration."""
        self.operation: str = request["operation"]
        """`CREATE`, `UPDATE` or `DELETE`."""
        self.namespace: str | None = request.get("namespace") or None
        """Its object's namespace, if any."""
        self.user_info: dict[str, Any] = request.get("userInfo", {})
        """Who makes it: `username`, `groups` and more."""
        self.dry_run = bool(request.get("dryRun"))
        """Whether nothing will be stored."""
        self.object: dict[str, Any] = request.get("object") or {}
        """The object as it is to be; empty for a deletion. A mutating webhook may change it."""
        self.old_object: dict[str, Any] = request.get("oldObject") or {}
        """The object as it is stored; empty for a create."""
        self._denials: list[str] = []
        self._warnings: list[str] = []

    def deny(self, why: str) -> None:
        """Deny the request. Several reasons are all shown."""
        self._denials.append(why)

    def warn(self, warning: str) -> None:
        """Show a warning to whoever made the request."""
        self._warnings.append(warning)


Admit = Callable[[Admission], None]
Convert = Callable[[dict[str, Any], str], None]


def admitted(admit: Admit, admission: Admission) -> str:
    before = to_json(admission.object)
    _call(admit, admission)
    changed = admission.object if to_json(admission.object) != before else None
    denied = "; ".join(admission._denials) if admission._denials else None
    return to_json(present({"denied": denied, "warnings": admission._warnings, "object": changed}))


def converted(convert: Convert, request: Mapping[str, Any]) -> str:
    wanted = request["desiredAPIVersion"]
    for obj in request["objects"]:
        if obj["apiVersion"] != wanted:
            _call(convert, obj, wanted)
            obj["apiVersion"] = wanted
    return to_json({"objects": request["objects"]})


def _call(function: Callable[..., object], *arguments: object) -> None:
    # A coroutine has not run at all, and a returned verdict or object would be lost.
    if (returned := function(*arguments)) is not None:
        raise TypeError(f"a webhook must change its argument and return None, not {type(returned).__name__}")
