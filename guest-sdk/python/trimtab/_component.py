"""Joins a plugin to the bindings that componentize-py generates."""

import logging

import wit_world
from componentize_py_types import Err
from wit_world.imports import log, snapshot
from wit_world.imports import types as wit

from . import _entropy
from ._objects import Key, Kind, Ref
from ._plan import Confirm, Effect, Event, Extension, Plan, Request
from ._plugin import Plugin, account_of
from ._query import Part, Requirement
from ._snapshot import Retry, Snapshot


def world(plugin: Plugin) -> object:
    _entropy.check_unused()

    class WitWorld(wit_world.WitWorld):
        def describe(self, config: str) -> str:
            _begin_call()
            try:
                return plugin.manifest(config)
            except Exception as error:
                raise Err(account_of(error)) from None

        def reconcile(self) -> wit.Plan:
            _begin_call()
            try:
                return _plan(plugin.plan(Snapshot(_Host())))
            except BaseException as error:
                log.log(log.Level.ERROR, _valid(account_of(error)))
                raise

        def webhook(self, name: str, config: str, request: str) -> str:
            _begin_call()
            try:
                return plugin.answer(name, config, request)
            except Exception as error:
                raise Err(_valid(account_of(error))) from None

    return WitWorld


def _begin_call() -> None:
    _entropy.begin_call()
    # Not at import: top-level code that logs has no host to call.
    logging.root.addHandler(_HostLog())
    logging.root.setLevel(logging.DEBUG)


def _valid(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class _HostLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = sum(record.levelno >= least for least in (logging.INFO, logging.WARNING, logging.ERROR))
        log.log(log.Level(level), _valid(self.format(record)))


class _Host:
    controller = staticmethod(snapshot.controller)
    target = staticmethod(snapshot.target)
    now_ms = staticmethod(snapshot.now_ms)
    monotonic_ms = staticmethod(snapshot.monotonic_ms)
    config = staticmethod(snapshot.config)
    memo = staticmethod(snapshot.memo)
    outcomes = staticmethod(snapshot.outcomes)

    def random_bytes(self, length: int) -> bytes:
        return snapshot.random_bytes(length)

    def key(self) -> Key:
        key = snapshot.current_key()
        return Key(key.namespace, key.name)

    def get(self, ref: Ref) -> str | None:
        try:
            return snapshot.get(_ref(ref))
        except Err as error:
            raise Retry(error.value) from None

    def select(self, kind: Kind, namespace: str | None, where: list[Requirement]) -> list[str]:
        def tests(part: Part) -> list[wit.Requirement]:
            return [
                wit.Requirement(test.key, wit.Operator[_case(test.operator)], list(test.values))
                for test in where
                if test.part == part
            ]

        try:
            return snapshot.select(_kind(kind), wit.Query(namespace, tests("labels"), tests("fields")))
        except Err as error:
            raise Retry(error.value) from None


def _case(name: str) -> str:
    return name.upper().replace("-", "_")


def _kind(kind: Kind) -> wit.ResourceKind:
    return wit.ResourceKind(kind.api_version, kind.kind)


def _ref(ref: Ref) -> wit.ObjectRef:
    return wit.ObjectRef(_kind(ref.kind), wit.ObjectKey(ref.namespace, ref.name))


def _effect(effect: Effect) -> wit.Effect:
    match effect:
        case Request(verb, ref, subresource, body, options):
            return wit.Effect_Request(wit.Request(wit.Verb[_case(verb)], _ref(ref), subresource, body, options))
        case Confirm(ref, uid):
            return wit.Effect_Confirm((_ref(ref), uid))
        case Event(about, warning, reason, message):
            return wit.Effect_Event(wit.Event(_ref(about) if about else None, warning, reason, message))
        case Extension(name, argument):
            return wit.Effect_Extension((name, argument))
        case bytes():
            return wit.Effect_Remember(effect)


def _plan(plan: Plan) -> wit.Plan:
    verdict: wit.Verdict = wit.Verdict_Done()
    if plan._verdict:
        judgement, why = plan._verdict
        verdict = wit.Verdict_Retry(why) if judgement == "retry" else wit.Verdict_Terminal(why)
    actions = [wit.Action(_effect(action.effect), action.after, action.id) for action in plan._actions]
    return wit.Plan(actions, verdict, plan._requeue_after_ms)
