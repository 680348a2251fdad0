"""What a plugin asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, Literal, Self, TypedDict

from ._discovery import API_RESOURCE
from ._http import Method
from ._models import schema_of
from ._objects import Kind, kind_json, millis
from ._query import Requirement, filter_json
from ._typed import TypedKind

Permission = Literal["get", "create", "update", "patch", "delete"]


class _ByLabel(TypedDict):
    label: str


@dataclass(frozen=True)
class WakeBy:
    """Lets objects wake a key that has not read them, which finds leftovers whose target is gone.

    The key is named `by` the object's controlling `"owner"`, its own `"name"`, or the value of `{"label": KEY}`.
    """

    kind: Kind
    by: Literal["owner", "name"] | _ByLabel
    _: KW_ONLY
    where: Sequence[Requirement] = ()
    at_start_only: bool = False


class Manifest:
    """What a plugin reads, what it may do, and its controllers. Declarations add up; the operator grants them."""

    def __init__(self, name: str, version: str) -> None:
        """The name is a DNS label, and the version is for people."""
        self._head: dict[str, Any] = {"manifestVersion": 1, "name": name, "version": version}
        self._reads: dict[tuple[Kind, bool], list[str]] = {}
        self._narrowings: list[dict[str, Any]] = []
        self._writes: dict[tuple[Kind, str | None], list[str]] = {}
        self._controllers: list[dict[str, Any]] = []

    def controller(
        self,
        name: str,
        target: Kind | None,
        *,
        where: Iterable[Requirement] = (),
        wake_by: Sequence[WakeBy] = (),
        batch: timedelta = timedelta(0),
        every: timedelta | None = None,
        retry: tuple[timedelta, timedelta] | None = None,
        event_source: str | None = None,
    ) -> Self:
        """Add a workqueue, with a key for each `target` that passes `where`, or one key if there is no target.

        Keep the name across versions: field managers are named by it. Changes within `batch` of a run are folded into
        one, `every` is the longest time between runs, and `retry` is the first and the longest back-off.
        """
        controller = {
            "name": name,
            "target": target and kind_json(target),
            "filter": filter_json(where),
            "wakeBy": [
                kind_json(rule.kind)
                | {"by": rule.by, "filter": filter_json(rule.where), "atStartOnly": rule.at_start_only}
                for rule in wake_by
            ],
            "batchMs": millis(batch),
            "periodMs": None if every is None else millis(every),
            "retry": retry and {"initialMs": millis(retry[0]), "maxMs": millis(retry[1])},
            "eventSource": event_source,
        }
        self._controllers.append({member: value for member, value in controller.items() if value is not None})
        for kind in filter(None, [target, *(rule.kind for rule in wake_by)]):
            self.reads(kind)
        return self

    def dangling_owners(self, controller: str) -> Self:
        """Have a controller queue only targets that name an owner which the cache lacks, or which is being deleted."""
        for added in self._controllers:
            if added["name"] == controller:
                added["danglingOwners"] = True
                return self
        raise ValueError(f"the manifest has no controller {controller!r}; add it first")

    def reads(self, kind: Kind) -> Self:
        """Read the kind's `fields`."""
        return self._read(kind, kind.fields)

    def selecting(self, kind: Kind, where: Iterable[Requirement]) -> Self:
        """Read only the objects that the API server finds to match. All others read as absent.

        A test of a field must have one value, and the kind must support that field in field selectors.
        """
        return self._narrow(kind, {"selector": filter_json(where)})

    def in_namespaces(self, kind: Kind, *namespaces: str) -> Self:
        """Read the kind only in these of the granted namespaces."""
        return self._narrow(kind, {"namespaces": list(namespaces)})

    def reads_quietly(self, kind: Kind, *paths: str) -> Self:
        """Read these paths too, without being woken by them. One that the kind's `fields` cover is not quiet."""
        return self._narrow(kind, {"quiet": list(paths)})

    def optional(self, kind: Kind) -> Self:
        """Read the kind, but run even while it is not served. This allows `Snapshot.is_served`; ask that first."""
        return self.reads(API_RESOURCE)._narrow(kind, {"optional": True})

    def may(self, kind: Kind, *verbs: Permission, subresource: str | None = None) -> Self:
        """Ask for these verbs, as in RBAC."""
        return self._write(kind, subresource, verbs)

    def lists(self, kind: Kind) -> Self:
        """Allow `Plan.list`."""
        return self._write(kind, None, ["list"])

    def queries(self, api_version: str) -> Self:
        """Allow `Plan.query` below this API group."""
        return self._write(Kind(api_version, "*"), None, ["query"])

    def signs_with(self, key: str) -> Self:
        """Allow `Plan.sign_certificate` and `Plan.sign_token` with the host's key of this name."""
        self._head["signingKeys"] = list(dict.fromkeys([*self._head.get("signingKeys", []), key]))
        return self

    def extra_rule(self, verb: str, api_group: str, resource: str, names: Sequence[str] = ()) -> Self:
        """Add a right that is no request to the plugin's roles: approve, sign, attest, escalate or bind."""
        rule = {"verb": verb, "apiGroup": api_group, "resource": resource, "resourceNames": list(names)}
        self._head.setdefault("extraRules", []).append(rule)
        return self

    def memo_version(self, version: int) -> Self:
        """Let memos outlive a swap with any version that gives the same number. Raise it when their format changes."""
        self._head["memoVersion"] = version
        return self

    def calls(self, url: str, *methods: Method) -> Self:
        """Allow `Plan.call` and `Plan.http` to URLs that start so."""
        return self._add("http", {"url": url, "methods": list(methods)})

    def counter(self, name: str, description: str, labels: Sequence[str] = ()) -> Self:
        """Declare a metric that only grows."""
        return self._add("metrics", {"name": name, "type": "counter", "help": description, "labels": list(labels)})

    def gauge(self, name: str, description: str, labels: Sequence[str] = ()) -> Self:
        """Declare a metric whose values belong to their keys. Each plan replaces its key's."""
        return self._add("metrics", {"name": name, "type": "gauge", "help": description, "labels": list(labels)})

    def histogram(self, name: str, description: str, labels: Sequence[str], buckets: Sequence[float]) -> Self:
        """Declare a metric that counts its values in buckets with these upper bounds."""
        metric = {"name": name, "type": "histogram", "help": description}
        return self._add("metrics", {**metric, "labels": list(labels), "buckets": list(buckets)})

    def webhook(
        self,
        name: str,
        webhook_type: Literal["validating", "mutating", "conversion"],
        kind: Kind,
        *,
        operations: Sequence[Literal["CREATE", "UPDATE", "DELETE"]] = (),
        ignore_failure: bool = False,
        timeout_seconds: int = 10,
    ) -> Self:
        """Have the API server ask the plugin about a kind: for admission, by default, about creates and updates."""
        options = {"operations": list(operations), "ignoreFailure": ignore_failure, "timeoutSeconds": timeout_seconds}
        return self._add("webhooks", {"name": name, "type": webhook_type, **kind_json(kind), **options})

    def defines(self, kind: TypedKind[Any], *, plural: str | None = None, cluster_scoped: bool = False) -> Self:
        """Add a custom resource with the schema of its class. Of several versions, the first is stored and read.

        `Annotated` takes a description, or further keywords: `Annotated[int, "How many.", {"minimum": 1}]`.
        """
        schema = schema_of(kind.model)
        if all(other["kind"] != kind.kind for other in self._head.get("defines", ())):
            self._read(kind, [name for name in schema["properties"] if name != "metadata"])
        return self._add(
            "defines", {**kind_json(kind), "plural": plural, "clusterScoped": cluster_scoped, "schema": schema}
        )

    def deletes_collections(self, kind: Kind) -> Self:
        """Allow `Plan.delete_collection` and `Plan.delete_from_collection`. The plugin must read Namespaces too."""
        return self._write(kind, None, ["deletecollection"]).may(Kind("v1", "Namespace"), "get")

    def applies(self, kind: Kind) -> Self:
        """Allow `Plan.apply` and `Plan.apply_child`. The kind is read too, so that the host repairs edits."""
        return self.reads(kind).may(kind, "create", "patch")

    def writes_status(self, kind: Kind) -> Self:
        """Allow `Plan.set_status` and `Object.generation`."""
        return self.reads(kind)._read(kind, ["metadata.generation", "status"]).may(kind, "patch", subresource="status")

    def finalizes(self, kind: Kind) -> Self:
        """Allow `Plan.add_finalizer`, `Plan.remove_finalizer` and `Object.finalizers`."""
        return self.reads(kind)._read(kind, ["metadata.finalizers"]).may(kind, "patch")

    def claims(self, owner: Kind, child: Kind) -> Self:
        """Allow `Plan.claim`."""
        return self.may(owner, "get").reads(child).may(child, "patch")

    def _add(self, member: str, entry: dict[str, Any]) -> Self:
        self._head.setdefault(member, []).append(entry)
        return self

    def _read(self, kind: Kind, paths: Sequence[str] | None) -> Self:
        self._reads.setdefault((kind, paths is None), []).extend(paths or ())
        return self

    def _narrow(self, kind: Kind, members: dict[str, Any]) -> Self:
        # Without `fields`, the entry would ask for whole objects.
        self._narrowings.append({**kind_json(kind), "fields": [], **members})
        return self.reads(kind)

    def _write(self, kind: Kind, subresource: str | None, verbs: Sequence[str]) -> Self:
        self._writes.setdefault((kind, subresource), []).extend(verbs)
        return self

    def _json(self) -> dict[str, Any]:
        reads = [
            kind_json(kind) | ({} if whole else {"fields": list(dict.fromkeys(paths))})
            for (kind, whole), paths in self._reads.items()
        ]
        writes = [
            kind_json(kind) | ({"subresource": part} if part else {}) | {"verbs": list(dict.fromkeys(verbs))}
            for (kind, part), verbs in self._writes.items()
        ]
        return {**self._head, "reads": reads + self._narrowings, "writes": writes, "controllers": self._controllers}
