"""Kinds whose fields come from a dataclass."""

from typing import Generic, TypeVar

from ._models import from_json, is_whole, paths_of
from ._objects import Kind, Object

T = TypeVar("T")


class TypedKind(Kind, Generic[T]):
    """A kind that is named as a dataclass is. The plugin sees the fields of that class, and of the classes within it.

    Members are named in snake_case or as in JSON. A class of `lightkube.models` is seen whole. A class in which none of
    the fields is present is left out of the object, so make it optional unless one of them is required.
    """

    model: type[T]

    def __init__(self, api_version: str, model: type[T]) -> None:
        super().__init__(api_version, model.__name__, None if is_whole(model) else list(paths_of(model)))
        object.__setattr__(self, "model", model)

    def parse(self, obj: Object) -> T:
        """Read an object of this kind into its class."""
        parsed: T = from_json(self.model, obj)
        return parsed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kind) and (self.api_version, self.kind) == (other.api_version, other.kind)

    __hash__ = Kind.__hash__
