"""The keyword arguments that refine an action."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypedDict

from ._objects import present


@dataclass(frozen=True)
class Step:
    """Stands for a planned action that later ones can wait for."""

    _index: int


@dataclass(frozen=True)
class Notice:
    """An Event about the target, or about the request's object. Its message may use `{name}` and `{error}`."""

    reason: str
    message: str
    _: KW_ONLY
    about_object: bool = False


class Order(TypedDict, total=False):
    """The keyword arguments that every action takes."""

    after: Sequence[Step | None]
    """Runs it only once those have succeeded."""
    id: str
    """Keeps its outcome for the key's next reconcile."""


class Options(Order, total=False):
    """The keyword arguments that every request takes."""

    subresource: str
    force: bool
    """For an apply: takes over fields that another manager holds."""
    if_unchanged: bool
    """Fails unless the object is still as in the snapshot."""
    tolerate: Sequence[int | str]
    """Status codes and reasons of refusals that count as success."""
    grace_period_seconds: int
    propagation_policy: Literal["Background", "Foreground", "Orphan"]
    on_success: Notice
    on_failure: Notice
    wake: bool
    """Runs the key again as soon as this has succeeded or been tolerated, so that it can read the answer."""


class ExtensionOptions(Order, total=False):
    """The keyword arguments that every extension takes. They mean the same as in `Options`."""

    tolerate: Sequence[int | str]
    on_success: Notice
    on_failure: Notice
    wake: bool


def refuse_unknown(options: Mapping[str, object], known: frozenset[str]) -> None:
    # A misspelt `after` or `if_unchanged` would silently drop a safeguard.
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; choose among {', '.join(sorted(known))}")


def options_json(options: Mapping[str, Any], *expected: int | str) -> dict[str, Any]:
    members = {
        "force": options.get("force") or None,
        "ifUnchanged": options.get("if_unchanged") or None,
        "tolerate": [*expected, *options.get("tolerate", ())] or None,
        "gracePeriodSeconds": options.get("grace_period_seconds"),
        "propagationPolicy": options.get("propagation_policy"),
        "onSuccess": _notice_json(options.get("on_success")),
        "onFailure": _notice_json(options.get("on_failure")),
        "wake": options.get("wake") or None,
    }
    return present(members)


def _notice_json(notice: Notice | None) -> Mapping[str, Any] | None:
    if notice is None:
        return None
    return {"reason": notice.reason, "message": notice.message} | ({"aboutObject": True} if notice.about_object else {})
