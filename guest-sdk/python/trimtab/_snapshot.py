"""What a reconcile can know."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from ._discovery import API_RESOURCE, qualified_name
from ._objects import Key, Kind, Object, Ref
from ._query import Requirement, field


class Retry(Exception):
    """Discards the plan. The key runs again after its back-off."""


class Terminal(Exception):
    """Discards the plan. The key runs again only when something that it read changes."""


class Source(Protocol):
    """The host's `snapshot` interface."""

    def controller(self) -> str: ...
    def key(self) -> Key: ...
    def target(self) -> str | None: ...
    def get(self, ref: Ref) -> str | None: ...
    def select(self, kind: Kind, namespace: str | None, where: list[Requirement]) -> list[str]: ...
    def now_ms(self) -> int: ...
    def monotonic_ms(self) -> int: ...
    def random_bytes(self, length: int) -> bytes: ...
    def config(self) -> str: ...
    def memo(self) -> bytes: ...
    def outcomes(self) -> list[str]: ...


class Snapshot:
    """The cluster as one reconcile sees it. It does not change during the call, and shows the key's earlier writes.

    Reads are subscriptions: the key runs again when the answer to one of them would differ.
    """

    def __init__(self, source: Source) -> None:
        self._source = source

    @property
    def controller(self) -> str:
        """The name of the controller that is running."""
        return self._source.controller()

    @property
    def key(self) -> Key:
        """The key to reconcile."""
        return self._source.key()

    @property
    def config(self) -> dict[str, Any]:
        """The operator's configuration, as `describe` accepted it."""
        return dict(json.loads(self._source.config()))

    @property
    def now(self) -> datetime:
        """When the snapshot was taken, in UTC."""
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=self._source.now_ms())

    @property
    def monotonic(self) -> timedelta:
        """The same moment on a clock that is never set. Readings can be compared for as long as a memo lasts."""
        return timedelta(milliseconds=self._source.monotonic_ms())

    def target(self) -> Object | None:
        """Read the object at the key, unless it is gone. The controller's filter does not hide it."""
        return _parse(self._source.target())

    def get(self, kind: Kind, namespace: str | None, name: str) -> Object | None:
        """Read one object. A read that the manifest does not declare raises `Retry`; it is never an absence."""
        return _parse(self._source.get(kind.ref(namespace, name)))

    def select(self, kind: Kind, namespace: str | None, where: Iterable[Requirement] = ()) -> list[Object]:
        """Read the matching objects, ordered by namespace and name. With no namespace: wherever the plugin may."""
        return [Object(json.loads(text)) for text in self._source.select(kind, namespace, list(where))]

    def children(self, kind: Kind, owner: Object, where: Iterable[Requirement] = ()) -> list[Object]:
        """Select among the objects that `owner` controls."""
        return self.select(kind, owner.namespace, [field("controller.uid").one_of(owner.uid), *where])

    def api_resource(self, kind: Kind) -> Object | None:
        """Read what discovery says of this version of a kind. The manifest must read `API_RESOURCE`."""
        return self.get(API_RESOURCE, None, qualified_name(kind))

    def is_served(self, kind: Kind) -> bool:
        """Tell whether discovery has this version of a kind. The manifest must read `API_RESOURCE`."""
        return self.api_resource(kind) is not None

    def random_bytes(self, length: int) -> bytes:
        """Draw up to 65,536 bytes, fit for secrets."""
        return self._source.random_bytes(length)

    def memo(self) -> Any:
        """Read what `Plan.remember` stored, or `None`. A restart or a swap loses it, so stay correct without it."""
        try:
            return json.loads(self._source.memo())
        except ValueError:
            return None

    def outcomes(self) -> list[dict[str, Any]]:
        """List the previous plan's failures and its actions with an id, as in `wit/schemas/outcome.json`."""
        return [json.loads(text) for text in self._source.outcomes()]


def _parse(text: str | None) -> Object | None:
    return None if text is None else Object(json.loads(text))
