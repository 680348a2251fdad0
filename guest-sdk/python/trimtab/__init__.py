"""Write Trimtab plugins in Python.

A plugin is a function from a `Snapshot` of the cluster to a `Plan`. The host watches what it read, runs it again when
that changes, and retries what fails. End `src/plugin.py` with `WitWorld = export(describe, reconcile)`.

Top-level code runs once, at build time, and every call starts from the state that it left. So import at the top, and
read the clock or draw random values only inside `reconcile`. Records of `logging` go to the host's log.
"""

import sys
from collections.abc import Callable, Collection
from typing import Any

from ._clusters import CLUSTER, in_cluster
from ._discovery import API_GROUP_VERSION, API_RESOURCE, served_kind
from ._http import HttpRequest, HttpResponse
from ._manifest import Manifest, Permission, WakeBy
from ._models import as_json
from ._objects import Key, Kind, Object, Ref, any_kind
from ._options import ExtensionOptions, Notice, Options, Order, Step
from ._plan import Plan
from ._plugin import Plugin as _Plugin
from ._query import Requirement, field, label, matching
from ._selector_text import parse_selector, selector_text
from ._snapshot import Retry, Snapshot, Terminal
from ._status import Condition, with_condition
from ._typed import TypedKind
from ._values import Quantity, content_hash
from ._webhook import Admission

if sys.platform == "wasi":
    from ._component import world as _world
else:

    def _world(plugin: _Plugin) -> object:
        return plugin


__all__ = [
    "API_GROUP_VERSION",
    "API_RESOURCE",
    "CLUSTER",
    "Admission",
    "Condition",
    "ExtensionOptions",
    "HttpRequest",
    "HttpResponse",
    "Key",
    "Kind",
    "Manifest",
    "Notice",
    "Object",
    "Options",
    "Order",
    "Permission",
    "Plan",
    "Quantity",
    "Ref",
    "Requirement",
    "Retry",
    "Snapshot",
    "Step",
    "Terminal",
    "TypedKind",
    "WakeBy",
    "any_kind",
    "as_json",
    "content_hash",
    "export",
    "export_with_webhooks",
    "field",
    "in_cluster",
    "label",
    "matching",
    "parse_selector",
    "selector_text",
    "served_kind",
    "with_condition",
]


def _no_controller(snapshot: Snapshot, plan: Plan) -> None:
    raise Terminal("the manifest has a controller, so pass `reconcile` to export")


def export(
    describe: Callable[[dict[str, Any]], Manifest],
    reconcile: Callable[[Snapshot, Plan], None],
    *,
    settings: Collection[str] = (),
) -> object:
    """Make the component's exports, which the plugin's module must name `WitWorld`.

    `describe` is given the operator's configuration, and refuses it by raising. Members of the configuration that
    `settings` does not name are refused first. `reconcile` may raise `Retry` or `Terminal`; any other exception traps.
    """
    return export_with_webhooks(describe, reconcile, settings=settings)


def export_with_webhooks(
    describe: Callable[[dict[str, Any]], Manifest],
    reconcile: Callable[[Snapshot, Plan], None] = _no_controller,
    *,
    settings: Collection[str] = (),
    admit: Callable[[Admission], None] | None = None,
    convert: Callable[[dict[str, Any], str], None] | None = None,
) -> object:
    """Do as `export` does, for a project with `world: webhook-server` in its `trimtab.yaml`.

    `admit` answers the validating and mutating webhooks. `convert` changes an object into the form of another
    apiVersion, which is set afterwards.
    """
    return _world(_Plugin(describe, reconcile, settings, admit, convert))
