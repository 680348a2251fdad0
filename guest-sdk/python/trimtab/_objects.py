"""Kinds, objects and their names."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple


class Key(NamedTuple):
    """An object's place within its kind. Only cluster-scoped objects have no namespace."""

    namespace: str | None
    name: str


@dataclass(frozen=True)
class Kind:
    """A kind as its objects name it, and the part of them that the plugin sees and is woken by.

    `fields` are paths such as `spec.nodeName`; `None` asks for whole objects. The name, namespace, uid, labels, owners
    and deletion timestamp are always seen.
    """

    api_version: str
    kind: str
    fields: Sequence[str] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.fields, str):
            raise TypeError(f"the fields of {self.kind} must be a list of paths, not one string")

    def ref(self, namespace: str | None, name: str) -> "Ref":
        """Name an object of this kind."""
        return Ref(self, namespace, name)


def any_kind(fields: Sequence[str] = ()) -> Kind:
    """Stand for every kind, in a read, a target, a `select` or a write. The `fields` must lie within `metadata`.

    Each object that is read this way has its own `Object.kind`, which the methods of `Plan` use.
    """
    return Kind("*", "*", fields)


@dataclass(frozen=True)
class Ref:
    """One object, which need not exist. Wherever one is due, an `Object` will do."""

    kind: Kind
    namespace: str | None
    name: str


class Object(dict[str, Any]):
    """An object's JSON, with shortcuts to its metadata. A map or list with no declared field in it is left out."""

    @property
    def kind(self) -> Kind:
        """Its kind."""
        return Kind(self["apiVersion"], self["kind"])

    @property
    def name(self) -> str:
        """Its name."""
        return str(self["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        """Its namespace, unless it is cluster-scoped."""
        return self["metadata"].get("namespace") or None

    @property
    def uid(self) -> str:
        """Its uid."""
        return str(self["metadata"].get("uid", ""))

    @property
    def labels(self) -> dict[str, str]:
        """Its labels."""
        return self["metadata"].get("labels") or {}

    @property
    def generation(self) -> int:
        """Needs `metadata.generation`, which `Manifest.writes_status` declares."""
        return int(self["metadata"].get("generation", 0))

    @property
    def finalizers(self) -> list[str]:
        """Needs `metadata.finalizers`, which `Manifest.finalizes` declares."""
        return self["metadata"].get("finalizers") or []

    @property
    def is_deleting(self) -> bool:
        """Whether it has a deletion timestamp."""
        return bool(self["metadata"].get("deletionTimestamp"))

    def is_controlled_by(self, owner: "Object") -> bool:
        """Tell whether that very object is its controlling owner."""
        return any(other.get("controller") and other["uid"] == owner.uid for other in owners(self))


def owners(obj: Object) -> list[dict[str, Any]]:
    return obj["metadata"].get("ownerReferences") or []


def kind_json(kind: Kind) -> dict[str, Any]:
    return {"apiVersion": kind.api_version, "kind": kind.kind}


def present(members: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def millis(duration: timedelta) -> int:
    """Round up, so that a key does not wake just before its time, and saturate at 49 days."""
    return min(max(-(-duration // timedelta(milliseconds=1)), 0), 2**32 - 1)
