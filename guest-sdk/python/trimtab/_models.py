"""Between dataclasses and JSON: values, field paths and schemas."""

import dataclasses
import json
import re
import typing
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

_SCALARS: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


def as_json(value: object) -> Any:
    """Turn dataclasses into dictionaries, without their members that are `None`. Use it for the body of a request."""
    if dataclasses.is_dataclass(value):
        members = ((_json_name(field), getattr(value, field.name)) for field in dataclasses.fields(value))
        return {name: as_json(member) for name, member in members if member is not None}
    if isinstance(value, Mapping):
        return {name: as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(element) for element in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return value.value if isinstance(value, Enum) else value


def from_json(hint: Any, value: Any) -> Any:
    hint = _bare(hint)
    if value is None:
        return None
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        members = {}
        for field, inner in _members(hint):
            if (member := value.get(_json_name(field))) is not None:
                members[field.name] = from_json(inner, member)
            elif not _has_default(field) and not _is_required(field, inner):
                members[field.name] = None
        return hint(**members)
    if get_origin(hint) is list:
        return [from_json(get_args(hint)[0], element) for element in value]
    if get_origin(hint) is dict:
        return {name: from_json(get_args(hint)[1], member) for name, member in value.items()}
    if hint is datetime:
        return datetime.fromisoformat(value)
    return hint(value) if isinstance(hint, type) and issubclass(hint, Enum) else value


def is_whole(hint: Any) -> bool:
    """Whether a type stands for all that is in its place, as those of Kubernetes' own API do."""
    return not dataclasses.is_dataclass(hint) or hint.__module__.startswith("lightkube.")


def paths_of(hint: Any, at: str = "", within: tuple[object, ...] = ()) -> Iterator[str]:
    hint = _bare(hint)
    if get_origin(hint) is list:
        yield from paths_of(get_args(hint)[0], at, within)
    elif is_whole(hint) or hint in within:
        yield from () if at in (".apiVersion", ".kind", ".metadata") else [at.removeprefix(".")]
    else:
        for field, inner in _members(hint):
            name = _json_name(field)
            yield from paths_of(
                inner, at + (f".{name}" if name.isalnum() else f"[{json.dumps(name)}]"), (*within, hint)
            )


def schema_of(annotated: Any, within: tuple[object, ...] = ()) -> dict[str, Any]:
    hint, schema = _bare(annotated), dict[str, Any]()
    if hint in _SCALARS:
        schema = {"type": _SCALARS[hint]}
    elif hint is datetime:
        schema = {"type": "string", "format": "date-time"}
    elif set(get_args(hint)) == {int, str} and get_origin(hint) in (Union, UnionType):
        schema = {"x-kubernetes-int-or-string": True}
    elif get_origin(hint) is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
        values = as_json(get_args(hint) or list(hint))
        schema = {"type": _SCALARS[type(values[0])], "enum": values}
    elif get_origin(hint) is list:
        schema = {"type": "array", "items": schema_of(get_args(hint)[0], within)}
    elif get_origin(hint) is dict:
        schema = {"type": "object", "additionalProperties": schema_of(get_args(hint)[1], within)}
    elif dataclasses.is_dataclass(hint) and hint not in within:
        schema = {"type": "object", "properties": {}, "required": []}
        for field, inner in _members(hint):
            default = field.default_factory() if callable(field.default_factory) else field.default
            given = {} if default is None or default is dataclasses.MISSING else {"default": as_json(default)}
            schema["properties"][_json_name(field)] = schema_of(inner, (*within, hint)) | given
            schema["required"] += [_json_name(field)] if _is_required(field, inner) else []
    for note in _notes(annotated):
        schema |= {"description": note} if isinstance(note, str) else note if isinstance(note, dict) else {}
    return schema


def _members(model: Any) -> list[tuple[dataclasses.Field[Any], Any]]:
    hints = typing.get_type_hints(model, include_extras=True)
    return [(field, hints[field.name]) for field in dataclasses.fields(model)]


def _json_name(field: dataclasses.Field[Any]) -> str:
    return field.metadata.get("json") or re.sub(r"_(.?)", lambda found: found[1].upper(), field.name)


def _has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING


def _is_required(field: dataclasses.Field[Any], hint: Any) -> bool:
    hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    return not _has_default(field) and NoneType not in get_args(hint)


def _inner(hint: Any) -> Any:
    """What an annotated or an optional type wraps, or else None."""
    others = [other for other in get_args(hint) if other is not NoneType]
    is_optional = get_origin(hint) in (Union, UnionType) and len(others) == 1
    return others[0] if is_optional or get_origin(hint) is Annotated else None


def _bare(hint: Any) -> Any:
    return hint if _inner(hint) is None else _bare(_inner(hint))


def _notes(hint: Any) -> list[object]:
    return [] if _inner(hint) is None else [*_notes(_inner(hint)), *getattr(hint, "__metadata__", ())]
