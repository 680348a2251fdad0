"""Requirements on labels and fields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Part = Literal["labels", "fields"]
Operator = Literal["one-of", "none-of", "exists", "absent"]

_OPERATORS: dict[str, Operator] = {"In": "one-of", "NotIn": "none-of", "Exists": "exists", "DoesNotExist": "absent"}


@dataclass(frozen=True)
class Requirement:
    """One test of an object, made by `label`, `field` or `matching`."""

    part: Part
    key: str
    operator: Operator
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subject:
    """A label or a field to test."""

    _part: Part
    _key: str

    def one_of(self, *values: str) -> Requirement:
        """Require one of these values."""
        return Requirement(self._part, self._key, "one-of", values)

    def none_of(self, *values: str) -> Requirement:
        """Require that it is absent or has none of these values."""
        return Requirement(self._part, self._key, "none-of", values)

    def exists(self) -> Requirement:
        """Require that it is there."""
        return Requirement(self._part, self._key, "exists")

    def absent(self) -> Requirement:
        """Require that it is not there."""
        return Requirement(self._part, self._key, "absent")


def label(key: str) -> Subject:
    """Test a label: `label("app").one_of("web")`."""
    return Subject("labels", key)


def field(path: str) -> Subject:
    """Test a declared field, or `controller.uid`, `controller.kind` or `controller.name`."""
    return Subject("fields", path)


def matching(selector: Mapping[str, Any]) -> list[Requirement]:
    """Read a label selector, with `matchLabels` and `matchExpressions`. An empty one matches everything."""
    if unknown := sorted(selector.keys() - {"matchLabels", "matchExpressions"}):
        raise ValueError(f"a label selector has no member {unknown[0]}; put plain labels under matchLabels")
    return [label(key).one_of(value) for key, value in sorted((selector.get("matchLabels") or {}).items())] + [
        Requirement("labels", test["key"], _OPERATORS[test["operator"]], tuple(test.get("values") or ()))
        for test in selector.get("matchExpressions") or ()
    ]


def holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    value = labels.get(requirement.key)
    if requirement.operator in ("exists", "absent"):
        return (value is not None) == (requirement.operator == "exists")
    return (value in requirement.values) == (requirement.operator == "one-of")


def filter_json(where: Iterable[Requirement]) -> dict[str, list[dict[str, Any]]]:
    parts: dict[str, list[dict[str, Any]]] = {"labels": [], "fields": []}
    for test in where:
        values = {"values": list(test.values)} if test.operator in ("one-of", "none-of") else {}
        parts[test.part].append({"key": test.key, "operator": test.operator, **values})
    return parts
