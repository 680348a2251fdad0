"""Calls a plugin's two functions."""

import json
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ._manifest import Manifest
from ._objects import to_json
from ._plan import Plan
from ._snapshot import Retry, Snapshot, Terminal
from ._webhook import Admission, Admit, Convert, admitted, converted


@dataclass(frozen=True)
class Plugin:
    describe: Callable[[dict[str, Any]], Manifest]
    reconcile: Callable[[Snapshot, Plan], object]
    settings: Collection[str]
    admit: Admit | None = None
    convert: Convert | None = None

    def manifest(self, config_json: str) -> str:
        config = json.loads(config_json)
        if unknown := sorted(config.keys() - set(self.settings)):
            raise Terminal(f"the configuration has unknown members; correct or remove: {', '.join(unknown)}")
        return to_json(self.describe(config)._json())

    def plan(self, snapshot: Snapshot) -> Plan:
        plan = Plan()
        try:
            returned = self.reconcile(snapshot, plan)
        except (Retry, Terminal) as error:
            if plan._ends_at is not None:
                return plan._step()
            plan = Plan()
            (plan.terminal if isinstance(error, Terminal) else plan.retry)(str(error))
            return plan
        if returned is not None:
            # A coroutine or a generator has not run at all, and would pass for an empty plan.
            raise TypeError(f"reconcile must be a plain function that returns None, not {type(returned).__name__}")
        return plan if plan._ends_at is None else plan._step()

    def answer(self, webhook: str, config_json: str, request_json: str) -> str:
        request = json.loads(request_json)
        is_conversion = "desiredAPIVersion" in request
        if is_conversion and self.convert:
            return converted(self.convert, request)
        if not is_conversion and self.admit:
            return admitted(self.admit, Admission(webhook, json.loads(config_json), request))
        raise Terminal(f"pass `{'convert' if is_conversion else 'admit'}` to export, for the webhook {webhook}")


def account_of(error: BaseException) -> str:
    """The message, then the innermost calls first: the host keeps only the start of a long line."""
    if isinstance(error, Retry | Terminal):
        return str(error)
    calls = [
        f"    at {frame.f_code.co_qualname} ({frame.f_globals.get('__name__')}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") not in (__name__, f"{__package__}._component")
    ]
    return "\n".join([f"{type(error).__name__}: {error}", *reversed(calls[-10:])])
