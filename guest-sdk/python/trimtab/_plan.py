"""What a reconcile decides to do."""

import json
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, Unpack

from ._http import HttpRequest, HttpResponse, http_argument, is_failed_write, response_of
from ._objects import Kind, Object, Ref, kind_json, millis, owners, present, to_json
from ._options import ExtensionOptions, Options, Order, Step, options_json, refuse_unknown
from ._query import Requirement, field, holds, matching
from ._snapshot import Retry, Snapshot
from ._status import merge_diff

Body = Mapping[str, Any]


class Request(NamedTuple):
    verb: str
    ref: Ref
    subresource: str | None
    body: str
    options: str


class Confirm(NamedTuple):
    ref: Ref
    uid: str | None


class Event(NamedTuple):
    about: Ref | None
    warning: bool
    reason: str
    message: str


class Extension(NamedTuple):
    name: str
    argument: str


Effect = Request | Confirm | Event | Extension | bytes


class Action(NamedTuple):
    effect: Effect
    after: list[int]
    id: str | None


class Plan:
    """The actions that the host checks as a whole and then runs.

    They run side by side, except that requests for one object keep their order and `after` adds one. A failed action
    means a retry. The key does not run again until the snapshot shows its writes, so a plugin need not track them.
    """

    def __init__(self) -> None:
        self._actions: list[Action] = []
        self._verdict: tuple[Literal["retry", "terminal"], str] | None = None
        self._requeue_after_ms: int | None = None
        self._answered: list[str] = []
        self._ends_at: int | None = None
        self._checked: Sequence[Step] = ()

    def get(self, obj: Ref | Object, **options: Unpack[Options]) -> Step:
        """Read the object live. Give the action an `id` to have the answer next time."""
        return self._request("get", obj, None, options)

    def create(self, obj: Ref, body: Body, **options: Unpack[Options]) -> Step:
        """Create the object. With an empty name the host makes one from `metadata.generateName`."""
        return self._request("create", obj, body, options)

    def replace(self, obj: Ref | Object, body: Body, **options: Unpack[Options]) -> Step:
        """Replace an object that the snapshot holds whole, if it is unchanged since."""
        return self._request("replace", obj, body, options)

    def apply(self, obj: Ref | Object, body: Body, **options: Unpack[Options]) -> Step:
        """Apply on the server. Plan it on every run: the host leaves it out while nothing differs."""
        return self._request("apply", obj, body, options)

    def merge_patch(self, obj: Ref | Object, patch: Body, **options: Unpack[Options]) -> Step:
        """Send a merge patch. A list or a null needs that whole field declared, and the object unchanged."""
        return self._request("merge-patch", obj, patch, options)

    def strategic_patch(self, obj: Ref | Object, patch: Body, **options: Unpack[Options]) -> Step:
        """Send a strategic merge patch, which custom resources do not take."""
        return self._request("strategic-patch", obj, patch, options)

    def json_patch(self, obj: Ref | Object, patch: Sequence[Body], **options: Unpack[Options]) -> Step:
        """Send a JSON patch, conditional on the object being unchanged."""
        return self._request("json-patch", obj, patch, options)

    def delete(self, obj: Ref | Object, **options: Unpack[Options]) -> Step:
        """Delete an object of the snapshot, never a namesake. That it is gone already is no failure."""
        return self._request("delete", obj, None, options, 404)

    def apply_child(self, kind: Kind, owner: Object, name: str, body: Body, **options: Unpack[Options]) -> Step:
        """Apply an object that `owner` controls, taking back fields that others have edited.

        It is in the owner's namespace; a cluster-scoped owner's is in the body's `metadata.namespace`, if any.
        """
        options.setdefault("force", True)
        return self._request("apply", *_child(kind, owner, name, body), options, "NamespaceTerminating")

    def create_child(self, kind: Kind, owner: Object, name: str, body: Body, **options: Unpack[Options]) -> Step:
        """Create an object that `owner` controls, placed as by `apply_child`."""
        return self._request("create", *_child(kind, owner, name, body), options, "NamespaceTerminating")

    def set_status(self, obj: Object, wanted: Body, **options: Unpack[Options]) -> Step | None:
        """Patch the members of the status that `wanted` names, if they differ. `None` removes one."""
        current = {name: value for name, value in (obj.get("status") or {}).items() if name in wanted}
        # Through JSON, so that a tuple equals the list that it was stored as.
        patch = merge_diff(current, json.loads(to_json(wanted)))
        options["subresource"] = "status"
        return self._request("merge-patch", obj, {"status": patch}, options) if patch else None

    def add_finalizer(self, obj: Object, finalizer: str, **options: Unpack[Options]) -> Step | None:
        """Add the finalizer, unless the object has it or is being deleted. Put what it protects `after` this."""
        if finalizer in obj.finalizers or obj.is_deleting:
            return None
        return self._request(*_metadata_patch(obj, None, finalizer, add=True), options)

    def remove_finalizer(self, obj: Object, finalizer: str, **options: Unpack[Options]) -> Step | None:
        """Remove the finalizer, if the object has it. That the object is gone is no failure."""
        if finalizer not in obj.finalizers:
            return None
        return self._request(*_metadata_patch(obj, None, finalizer, add=False), options, 404)

    def claim(
        self,
        snapshot: Snapshot,
        kind: Kind,
        owner: Object,
        selector: Body,
        *,
        among: Sequence[Requirement] = (),
        finalizer: str | None = None,
    ) -> list[Object] | None:
        """Adopt the orphans that a label selector matches, release children that it does not, and return the rest.

        While there are adoptions the answer is `None`: return, and the key runs again once they are made. Only objects
        that pass `among` count. The `finalizer` is added on adoption and removed on release.
        """
        tests = matching(selector)
        children = []
        for child in snapshot.children(kind, owner, among):
            if all(holds(test, child.labels) for test in tests):
                children.append(child)
            elif not owner.is_deleting:
                # 422 is how a patch reports that the uid is now a namesake's.
                self._request(*_metadata_patch(child, owner, finalizer, add=False), {}, 404, 422)
        if owner.is_deleting:
            return children
        unowned = snapshot.select(kind, owner.namespace, [*tests, *among, field("controller.uid").absent()])
        orphans = [orphan for orphan in unowned if not orphan.is_deleting]
        if not orphans:
            return children
        # Adopted by an owner that is gone, they would be collected as garbage.
        alive = self.confirm(owner)
        for orphan in orphans:
            self._request(*_metadata_patch(orphan, owner, finalizer, add=True), {"after": [alive]}, 404)
        return None

    def confirm(self, obj: Object, **order: Unpack[Order]) -> Step:
        """Check live that this very object exists and is not being deleted. Put steps that rely on it `after` this."""
        return self._push(Confirm(_ref(obj), obj.uid), order)

    def confirm_absent(self, obj: Ref, **order: Unpack[Order]) -> Step:
        """Check live that there is no such object."""
        return self._push(Confirm(obj, None), order)

    def event(self, reason: str, message: str, *, about: Ref | Object | None = None, **order: Unpack[Order]) -> Step:
        """Record a Normal Event, by default about the target."""
        return self._push(Event(_ref(about) if about else None, False, reason, message), order)

    def warning(self, reason: str, message: str, *, about: Ref | Object | None = None, **order: Unpack[Order]) -> Step:
        """Record a Warning Event, by default about the target."""
        return self._push(Event(_ref(about) if about else None, True, reason, message), order)

    def remember(self, memo: object, **order: Unpack[Order]) -> Step:
        """Replace this key's `Snapshot.memo` with a JSON value."""
        return self._push(to_json(memo).encode(), order)

    # Below this, `list` in a signature would mean the method.
    def list(
        self,
        kind: Kind,
        namespace: str | None,
        *,
        label_selector: str | None = None,
        field_selector: str | None = None,
        limit: int | None = None,
        continue_from: str | None = None,
        **options: Unpack[ExtensionOptions],
    ) -> Step:
        """List objects live, pruned to the kind's `fields`. It needs `Manifest.lists`. Selectors are as for kubectl.

        Give the action an `id` to have the answer next time: `items` and, if there are more, `continue`.
        """
        members = {
            "namespace": namespace,
            "labelSelector": label_selector,
            "fieldSelector": field_selector,
            "limit": limit,
            "continue": continue_from,
            "fields": None if kind.fields is None else [*kind.fields],
        }
        return self._about("list", kind, members, options)

    def query(
        self,
        api_version: str,
        namespace: str | None,
        path: Sequence[str],
        parameters: Mapping[str, str] | None = None,
        **options: Unpack[ExtensionOptions],
    ) -> Step:
        """Send a GET to these segments below an API group. It needs `Manifest.queries`."""
        if isinstance(path, str):
            raise TypeError("the path of a query must be a list of segments, not one string")
        members = {"namespace": namespace, "path": [*path], "parameters": dict(parameters) if parameters else None}
        return self.extension("query", present({"apiVersion": api_version, **members}), **options)

    def review(self, kind: Kind, namespace: str | None, body: Body, **options: Unpack[ExtensionOptions]) -> Step:
        """Create an object that has no name and is not stored, such as a SubjectAccessReview. It needs `create`."""
        return self._about("review", kind, {"namespace": namespace, "body": body}, options)

    def delete_collection(self, kind: Kind, namespace: str, **options: Unpack[ExtensionOptions]) -> Step:
        """Delete all objects of a kind in a Namespace that the snapshot shows as being deleted.

        It needs `Manifest.deletes_collections`.
        """
        return self._about("delete-collection", kind, {"namespace": namespace}, options)

    def delete_from_collection(self, obj: Ref | Object, **options: Unpack[ExtensionOptions]) -> Step:
        """Do as `delete_collection`, for one object of a kind that lacks that verb."""
        return self._about("delete-collection", obj.kind, {"namespace": obj.namespace, "name": obj.name}, options)

    def confirm_gone(self, obj: Ref | Object, uid: str, **options: Unpack[ExtensionOptions]) -> Step:
        """Check that the object with this uid does not exist, even if a namesake does. It needs `get`."""
        members = {"namespace": obj.namespace, "name": obj.name, "uid": uid}
        return self._about("confirm-gone", obj.kind, members, options)

    def sync(self, kinds: Sequence[Kind], namespace: str | None = None, **options: Unpack[ExtensionOptions]) -> Step:
        """Prove the cache fresh: after it, the key's next snapshot shows all objects of these kinds that exist now."""
        members = {"kinds": [kind_json(kind) for kind in kinds], "namespace": namespace}
        return self.extension("sync", present(members), **options)

    def sign_certificate(
        self,
        key: str,
        request: str,
        validity: tuple[datetime, datetime],
        *,
        key_usages: Sequence[str] = (),
        extended_key_usages: Sequence[str] = (),
        **options: Unpack[ExtensionOptions],
    ) -> Step:
        """Have the host issue a certificate for a request in PEM. With an id, the outcome has it as `certificate`."""
        not_before, not_after = (int(time.timestamp()) for time in validity)
        usages = {"keyUsages": list(key_usages), "extendedKeyUsages": list(extended_key_usages)}
        template = {"request": request, "notBefore": not_before, "notAfter": not_after, **usages}
        return self.extension("sign", {"key": key, "certificate": template}, **options)

    def sign_token(self, key: str, claims: Body, **options: Unpack[ExtensionOptions]) -> Step:
        """Have the host issue a JSON Web Token. With an id, the outcome has it as `token`."""
        return self.extension("sign", {"key": key, "token": claims}, **options)

    def http(self, request: HttpRequest, **options: Unpack[ExtensionOptions]) -> Step:
        """Send a request whose answer this reconcile does not need; it fails unless that is 2xx. See also `call`."""
        return self.extension("http", http_argument(request), **options)

    def call(self, snapshot: Snapshot, name: str, request: HttpRequest) -> HttpResponse:
        """Return the answer to a request, whatever its status. It is sent once the earlier requests have succeeded.

        Until the answer is there, this raises `Retry` and the plan ends here, even if that is caught. The key then runs
        again from its start, and the calls so far return their answers. So give each call a name of its own, and keep
        the time and random values out of requests. If no answer came, the `Retry` says why.
        """
        if self._ends_at is None:
            argument = http_argument(request)
            call_id = f"{name}#{zlib.crc32(to_json(argument).encode()):08x}"
            sent = (outcome for outcome in snapshot.outcomes() if outcome["state"] != "skipped")
            outcome = next((outcome for outcome in sent if outcome.get("id", "").rsplit("#", 1)[0] == name), None)
            if outcome is None:
                earlier = self._requests()
                self.extension("http", {**argument, "anyStatus": True}, after=earlier, id=call_id)
                self.extension("continue", {"keep": self._answered}, after=earlier)
            # A case may leave the hash out.
            elif outcome["id"] in (call_id, name):
                self._answered.append(outcome["id"])
                return response_of(outcome)
            else:
                # What is wanted has changed since the exchange began, so it begins again.
                self.extension("continue", {"keep": []})
            self._ends_at = len(self._actions)
        raise Retry(f"the call {name} has no answer yet")

    def check_writes(self, snapshot: Snapshot) -> str | None:
        """Return why a write failed in the key's previous plan, for the status to report. Call it before that is set.

        If none did, later requests are sent only once the earlier ones have succeeded, so that the status never claims
        what was refused.
        """
        failure = next(filter(is_failed_write, snapshot.outcomes()), None)
        if failure is None:
            self._checked = self._requests()
            return None
        # Should they succeed this time, the report is to be taken back.
        for index, action in enumerate(self._actions):
            if isinstance(action.effect, Request):
                options = to_json({**json.loads(action.effect.options or "{}"), "wake": True})
                self._actions[index] = action._replace(effect=action.effect._replace(options=options))
        return str(failure.get("status", {}).get("message", ""))

    def metric(self, name: str, value: float, labels: Mapping[str, str] | None = None, **order: Unpack[Order]) -> Step:
        """Add to a counter, set this key's value of a gauge, or have a histogram observe a value."""
        return self.extension("metric", {"name": name, "value": value, "labels": dict(labels or {})}, **order)

    def extension(self, name: str, argument: Body, **options: Unpack[ExtensionOptions]) -> Step:
        """Plan an extension that this SDK has no method for. The options become the argument's `options`."""
        refuse_unknown(options, ExtensionOptions.__optional_keys__)
        added = present({"options": options_json(options) or None})
        return self._push(Extension(name, to_json({**argument, **added})), options)

    def requeue_after(self, delay: timedelta) -> None:
        """Run the key again after this long. The earliest call wins, and a plan without one clears the timer."""
        if self._requeue_after_ms is None or millis(delay) < self._requeue_after_ms:
            self._requeue_after_ms = millis(delay)

    def retry(self, why: str) -> None:
        """Run the actions, and then the key again after its back-off."""
        self._verdict = ("retry", why)

    def terminal(self, why: str) -> None:
        """Run the actions, and report a problem that trying again will not solve."""
        self._verdict = ("terminal", why)

    def _request(self, verb: str, obj: Ref | Object, body: object, options: Options, *expected: int | str) -> Step:
        refuse_unknown(options, Options.__optional_keys__)
        given = options_json(options, *expected)
        text = "" if body is None else to_json(body)
        return self._push(
            Request(verb, _ref(obj), options.get("subresource"), text, to_json(given) if given else ""), options
        )

    def _requests(self) -> Sequence[Step]:
        return [Step(index) for index, action in enumerate(self._actions) if isinstance(action.effect, Request)]

    def _step(self) -> "Plan":
        """The part up to the call that has no answer yet."""
        step = Plan()
        step._actions = self._actions[: self._ends_at]
        return step

    def _about(self, name: str, kind: Kind, members: Body, options: ExtensionOptions) -> Step:
        return self.extension(name, kind_json(kind) | present(members), **options)

    def _push(self, effect: Effect, order: Order) -> Step:
        if not isinstance(effect, Request | Extension):
            refuse_unknown(order, Order.__optional_keys__)
        after = [*(self._checked if isinstance(effect, Request) else ()), *order.get("after", ())]
        self._actions.append(Action(effect, [step._index for step in after if step], order.get("id")))
        return Step(len(self._actions) - 1)


def _ref(obj: Ref | Object) -> Ref:
    return Ref(obj.kind, obj.namespace, obj.name)


def _reference_to(owner: Object) -> Body:
    return kind_json(owner.kind) | {
        "name": owner.name,
        "uid": owner.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }


def _child(kind: Kind, owner: Object, name: str, body: Body) -> tuple[Ref, Body]:
    metadata = body.get("metadata", {})
    others = [other for other in metadata.get("ownerReferences", ()) if other.get("uid") != owner.uid]
    owned = {**body, "metadata": {**metadata, "ownerReferences": [*others, _reference_to(owner)]}}
    return kind.ref(owner.namespace or metadata.get("namespace"), name), owned


def _metadata_patch(obj: Object, owner: Object | None, finalizer: str | None, *, add: bool) -> tuple[str, Object, Body]:
    """A strategic patch names single entries, so it cannot conflict.

    Custom resources, whose groups always have a dot, refuse those. They get whole lists, which the host makes
    conditional on the object being unchanged.
    """
    strategic = "." not in obj.kind.api_version.rpartition("/")[0]
    metadata: dict[str, Any] = {}
    if owner is not None:
        if strategic:
            metadata["ownerReferences"] = [_reference_to(owner) if add else {"$patch": "delete", "uid": owner.uid}]
        else:
            others = [other for other in owners(obj) if other["uid"] != owner.uid]
            metadata["ownerReferences"] = [*others, _reference_to(owner)] if add else others
    if finalizer is not None:
        if strategic:
            metadata["finalizers" if add else "$deleteFromPrimitiveList/finalizers"] = [finalizer]
        else:
            kept = [other for other in obj.finalizers if other != finalizer]
            metadata["finalizers"] = [*kept, finalizer] if add else kept
    return "strategic-patch" if strategic else "merge-patch", obj, {"metadata": metadata}
