"""The helper's decisions, as data in and data out."""

import json
import subprocess
import sys
import unittest
from datetime import UTC, datetime, timedelta
from typing import Any
from unittest.mock import Mock

from trimtab import (
    API_RESOURCE,
    Condition,
    Kind,
    Manifest,
    Notice,
    Object,
    Plan,
    Snapshot,
    Terminal,
    WakeBy,
    any_kind,
    label,
    served_kind,
    with_condition,
)
from trimtab._plan import Confirm, Extension, Request
from trimtab._plugin import Plugin, account_of

SITE = Kind("example.com/v1", "Site", ["spec"])
POD = Kind("v1", "Pod")
OWNER = {"apiVersion": "example.com/v1", "kind": "Site", "name": "a", "uid": "uid-a"}
REFERENCE = OWNER | {"controller": True, "blockOwnerDeletion": True}


def make(kind: Kind, name: str = "a", **metadata: object) -> Object:
    metadata |= {"namespace": "shop", "name": name, "uid": f"uid-{name}"}
    return Object(apiVersion=kind.api_version, kind=kind.kind, metadata=metadata)


def requests(plan: Plan) -> list[tuple[str, Any, Any]]:
    effects = [action.effect for action in plan._actions if isinstance(action.effect, Request)]
    return [(effect.verb, json.loads(effect.body or "null"), json.loads(effect.options or "{}")) for effect in effects]


def extensions(plan: Plan) -> list[tuple[str, Any]]:
    effects = [action.effect for action in plan._actions if isinstance(action.effect, Extension)]
    return [(effect.name, json.loads(effect.argument)) for effect in effects]


def describe(config: dict[str, Any]) -> Manifest:
    return Manifest("sites", config.get("version", "1"))


class Helper(unittest.TestCase):
    def test_declarations_add_up(self) -> None:
        rule = WakeBy(POD, {"label": "site"}, where=[label("tier").exists()])
        manifest = Manifest("sites", "1").controller("site", SITE, wake_by=[rule], every=timedelta(seconds=2))
        written = manifest.writes_status(SITE).applies(POD).may(POD, "patch", "delete")._json()
        self.assertEqual(
            [read.get("fields") for read in written["reads"]], [["spec", "metadata.generation", "status"], None]
        )
        self.assertEqual([write["verbs"] for write in written["writes"]], [["patch"], ["create", "patch", "delete"]])
        controller = written["controllers"][0]
        self.assertEqual(controller["periodMs"], 2000)
        self.assertEqual(controller["wakeBy"][0]["filter"]["labels"], [{"key": "tier", "operator": "exists"}])

    def test_a_child_is_owned_and_the_callers_body_is_untouched(self) -> None:
        plan, body = Plan(), {"metadata": {"ownerReferences": [OWNER]}}
        plan.apply_child(POD, make(SITE), "child", body)
        options = {"force": True, "tolerate": ["NamespaceTerminating"]}
        self.assertEqual(requests(plan), [("apply", {"metadata": {"ownerReferences": [REFERENCE]}}, options)])
        self.assertEqual(body, {"metadata": {"ownerReferences": [OWNER]}})

    def test_finalizers_of_others_survive(self) -> None:
        plan = Plan()
        self.assertIsNone(plan.add_finalizer(make(SITE, deletionTimestamp="2030-01-01T00:00:00Z"), "mine"))
        plan.add_finalizer(make(SITE, finalizers=["theirs"]), "mine")
        plan.remove_finalizer(make(POD, finalizers=["theirs", "mine"]), "mine")
        expected = [
            ("merge-patch", {"metadata": {"finalizers": ["theirs", "mine"]}}, {}),
            ("strategic-patch", {"metadata": {"$deleteFromPrimitiveList/finalizers": ["mine"]}}, {"tolerate": [404]}),
        ]
        self.assertEqual(requests(plan), expected)

    def test_a_claim_releases_strays_and_adopts_only_after_a_confirm(self) -> None:
        plan, source = Plan(), Mock()
        source.select.side_effect = [[json.dumps(make(POD, "stray"))], [json.dumps(make(POD, "orphan"))]]
        self.assertIsNone(plan.claim(Snapshot(source), POD, make(SITE), {"matchLabels": {"app": "web"}}))
        owners = [body["metadata"]["ownerReferences"] for _, body, _ in requests(plan)]
        self.assertEqual(owners, [[{"$patch": "delete", "uid": "uid-a"}], [REFERENCE]])
        self.assertEqual(plan._actions[1].effect, Confirm(SITE.ref("shop", "a"), "uid-a"))
        self.assertEqual(plan._actions[2].after, [1])

    def test_a_status_patch_holds_only_the_named_members_that_differ(self) -> None:
        plan, site = Plan(), make(SITE)
        site["status"] = {"theirs": 1, "old": 1, "hosts": ["a"], "counts": {"up": 1, "down": 1}}
        self.assertIsNone(plan.set_status(site, {"hosts": ("a",), "absent": None}))
        plan.set_status(site, {"old": None, "counts": {"up": 1}})
        self.assertEqual(requests(plan), [("merge-patch", {"status": {"old": None, "counts": {"down": None}}}, {})])

    def test_the_transition_time_moves_only_with_the_status(self) -> None:
        early, late = datetime(2030, 1, 1, tzinfo=UTC), datetime(2031, 1, 1, tzinfo=UTC)
        ready = Condition(type="Ready", status="True", reason="Up", message="")
        held = with_condition(None, ready, early)
        self.assertEqual(with_condition(held, ready, late), held)
        reworded = with_condition(held, {**ready, "reason": "Fine"}, late)
        self.assertEqual(reworded, [{**ready, "reason": "Fine", "lastTransitionTime": "2030-01-01T00:00:00Z"}])
        turned = with_condition(held, {**ready, "status": "False"}, late)
        self.assertEqual(turned[0]["lastTransitionTime"], "2031-01-01T00:00:00Z")

    def test_the_earliest_timer_wins_and_is_rounded_up(self) -> None:
        plan = Plan()
        for delay in (timedelta(days=99), timedelta(microseconds=1500), timedelta(seconds=1)):
            plan.requeue_after(delay)
        self.assertEqual(plan._requeue_after_ms, 2)

    def test_a_misspelt_option_is_refused(self) -> None:
        misspelt: Any = {"afer": []}
        for action in (Plan().delete, Plan().confirm):
            with self.assertRaisesRegex(TypeError, "afer"):
                action(make(POD), **misspelt)

    def test_giving_up_discards_the_plan(self) -> None:
        def reconcile(snapshot: Snapshot, plan: Plan) -> None:
            plan.delete(make(POD))
            raise Terminal("no")

        plan = Plugin(describe, reconcile, ()).plan(Snapshot(Mock()))
        self.assertEqual((plan._actions, plan._verdict), ([], ("terminal", "no")))

    def test_only_named_settings_are_accepted(self) -> None:
        plugin = Plugin(describe, Mock(), ["version"])
        self.assertEqual(json.loads(plugin.manifest('{"version": "2"}'))["version"], "2")
        with self.assertRaisesRegex(Terminal, "remove: verison"):
            plugin.manifest('{"verison": "2"}')

    def test_an_exception_is_told_message_first(self) -> None:
        try:
            raise ValueError("boom")
        except ValueError as error:
            self.assertRegex(account_of(error), r"^ValueError: boom\n    at Helper.test_an_exception")

    def test_random_values_are_drawn_only_during_a_call(self) -> None:
        for draw in ("secrets.token_hex()", "uuid.uuid4()", "os.urandom(1)", "random.random()"):
            start = "from trimtab import _entropy; import os, random, secrets, uuid"
            early = subprocess.run(
                [sys.executable, "-c", f"{start}; {draw}; _entropy.check_unused()"], capture_output=True, text=True
            )
            self.assertIn("baked into the component", early.stderr)
            subprocess.run([sys.executable, "-c", f"{start}; _entropy.begin_call(); {draw}"], check=True)


class AnyKind(unittest.TestCase):
    def test_narrowing_a_read_does_not_widen_its_fields(self) -> None:
        manifest = Manifest("sites", "1").selecting(SITE, [label("app").exists()]).in_namespaces(SITE, "shop")
        site = {"apiVersion": "example.com/v1", "kind": "Site"}
        expected: list[dict[str, Any]] = [
            {**site, "fields": ["spec"]},
            {"apiVersion": "trimtab.dev/v1alpha1", "kind": "APIResource"},
            {**site, "fields": [], "selector": {"labels": [{"key": "app", "operator": "exists"}], "fields": []}},
            {**site, "fields": [], "namespaces": ["shop"]},
            {**site, "fields": [], "quiet": ["status"]},
            {**site, "fields": [], "optional": True},
        ]
        self.assertEqual(manifest.reads_quietly(SITE, "status").optional(SITE)._json()["reads"], expected)

    def test_a_controller_takes_dangling_objects_of_any_kind(self) -> None:
        manifest = Manifest("sites", "1").controller("orphan", any_kind()).controller("other", None)
        written = manifest.dangling_owners("orphan")._json()
        self.assertEqual(written["reads"], [{"apiVersion": "*", "kind": "*", "fields": []}])
        self.assertEqual([controller.get("danglingOwners") for controller in written["controllers"]], [True, None])
        with self.assertRaisesRegex(ValueError, "no controller 'orpan'"):
            manifest.dangling_owners("orpan")

    def test_extensions_ask_for_their_verbs(self) -> None:
        manifest = Manifest("sites", "1").lists(POD).deletes_collections(POD).queries("metrics.k8s.io/v1beta1")
        expected = [
            {"apiVersion": "v1", "kind": "Pod", "verbs": ["list", "deletecollection"]},
            {"apiVersion": "v1", "kind": "Namespace", "verbs": ["get"]},
            {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "*", "verbs": ["query"]},
        ]
        self.assertEqual(manifest._json()["writes"], expected)

    def test_discovery_names_kinds_as_kubectl_does(self) -> None:
        source = Mock()
        source.get.side_effect = [json.dumps(make(API_RESOURCE)), None]
        self.assertEqual([Snapshot(source).is_served(kind) for kind in (POD, SITE)], [True, False])
        asked = [call.args[0] for call in source.get.call_args_list]
        self.assertEqual(asked, [API_RESOURCE.ref(None, "Pod.v1"), API_RESOURCE.ref(None, "Site.v1.example.com")])
        self.assertEqual(served_kind(Object(group="", version="v1", resourceKind="Pod")), POD)
        self.assertEqual(served_kind(Object(group="example.com", version="v1", resourceKind="Site")), SITE)

    def test_an_object_of_any_kind_is_written_as_its_own(self) -> None:
        plan, source = Plan(), Mock()
        source.select.return_value = [json.dumps(make(POD))]
        plan.delete(Snapshot(source).select(any_kind(), None)[0], wake=True)
        options = '{"tolerate":[404],"wake":true}'
        self.assertEqual(plan._actions[0].effect, Request("delete", POD.ref("shop", "a"), None, "", options))

    def test_an_argument_leaves_out_what_is_absent(self) -> None:
        plan = Plan()
        plan.list(POD, None)
        plan.list(SITE, "shop", label_selector="a", field_selector="b=c", limit=1, continue_from="next")
        plan.query("metrics.k8s.io/v1beta1", None, ["nodes"], {})
        plan.query("metrics.k8s.io/v1beta1", "shop", ["pods"], {"labelSelector": "a"})
        plan.review(POD, None, {"spec": None})
        plan.delete_collection(POD, "shop")
        plan.delete_from_collection(make(POD))
        plan.confirm_gone(POD.ref(None, "a"), "uid-a")
        plan.sync([any_kind()])
        pod, metrics = {"apiVersion": "v1", "kind": "Pod"}, {"apiVersion": "metrics.k8s.io/v1beta1"}
        page = {"labelSelector": "a", "fieldSelector": "b=c", "limit": 1, "continue": "next", "fields": ["spec"]}
        expected: list[tuple[str, dict[str, Any]]] = [
            ("list", pod),
            ("list", {"apiVersion": "example.com/v1", "kind": "Site", "namespace": "shop", **page}),
            ("query", {**metrics, "path": ["nodes"]}),
            ("query", {**metrics, "namespace": "shop", "path": ["pods"], "parameters": {"labelSelector": "a"}}),
            ("review", {**pod, "body": {"spec": None}}),
            ("delete-collection", {**pod, "namespace": "shop"}),
            ("delete-collection", {**pod, "namespace": "shop", "name": "a"}),
            ("confirm-gone", {**pod, "name": "a", "uid": "uid-a"}),
            ("sync", {"kinds": [{"apiVersion": "*", "kind": "*"}]}),
        ]
        self.assertEqual(extensions(plan), expected)

    def test_signing_and_its_declarations(self) -> None:
        plan, start = Plan(), datetime(1970, 1, 1, 0, 1, tzinfo=UTC)
        plan.sign_certificate("ca", "PEM", (start, start + timedelta(seconds=5)), key_usages=["digitalSignature"])
        plan.sign_token("ca", {"sub": "a"})
        usages = {"keyUsages": ["digitalSignature"], "extendedKeyUsages": []}
        certificate = {"request": "PEM", "notBefore": 60, "notAfter": 65, **usages}
        expected = [("sign", {"key": "ca", "certificate": certificate}), ("sign", {"key": "ca", "token": {"sub": "a"}})]
        self.assertEqual(extensions(plan), expected)
        head = Manifest("a", "1").signs_with("ca").signs_with("ca").extra_rule("bind", "g", "r").memo_version(2)._head
        rule = {"verb": "bind", "apiGroup": "g", "resource": "r", "resourceNames": []}
        self.assertEqual([head["signingKeys"], head["extraRules"], head["memoVersion"]], [["ca"], [rule], 2])
        self.assertEqual(Snapshot(Mock(monotonic_ms=lambda: 1500)).monotonic, timedelta(seconds=1.5))

    def test_an_argument_has_options_only_if_any_is_set(self) -> None:
        plan = Plan()
        first = plan.extension("fly", {"to": None}, id="first", wake=False)
        plan.extension("fly", {}, after=[first], tolerate=[409], on_failure=Notice("Fell", "{error}"), wake=True)
        options = {"tolerate": [409], "onFailure": {"reason": "Fell", "message": "{error}"}, "wake": True}
        self.assertEqual(extensions(plan), [("fly", {"to": None}), ("fly", {"options": options})])
        self.assertEqual([(action.id, action.after) for action in plan._actions], [("first", []), (None, [0])])

    def test_an_extension_refuses_mistaken_arguments(self) -> None:
        unfit: Any = {"force": True}
        with self.assertRaisesRegex(TypeError, "force"):
            Plan().sync([POD], **unfit)
        with self.assertRaisesRegex(TypeError, "list of segments"):
            Plan().query("metrics.k8s.io/v1beta1", None, "nodes")
