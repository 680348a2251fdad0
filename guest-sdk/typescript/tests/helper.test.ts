/** The helper's decisions, as data in and data out. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { ApiResource, servedKind } from "../trimtab/discovery.js";
import { Manifest } from "../trimtab/manifest.js";
import { anyKind, type Kind, type KubeObject, kind, type Metadata, ref } from "../trimtab/objects.js";
import { accountOf, manifestOf, type Plugin, planOf } from "../trimtab/plugin.js";
import { label } from "../trimtab/query.js";
import { Terminal } from "../trimtab/snapshot.js";
import { type Condition, withCondition } from "../trimtab/status.js";
import type * as wire from "../trimtab/wire.js";

const Site = kind("example.com/v1", "Site", ["spec"]);
const Pod = kind("v1", "Pod");
const owner = { apiVersion: "example.com/v1", kind: "Site", name: "a", uid: "uid-a" };
const reference = { ...owner, controller: true, blockOwnerDeletion: true };
const describe = (): Manifest => new Manifest("sites", "1");

function make({ apiVersion, kind }: Kind, metadata: Partial<Metadata> = {}): KubeObject {
  return { apiVersion, kind, metadata: { namespace: "shop", name: "a", uid: "uid-a", ...metadata } };
}

function planned(reconcile: Plugin["reconcile"], source: Partial<wire.Source> = {}): wire.Plan {
  return planOf({ describe, reconcile }, source as wire.Source);
}

function requests({ actions }: wire.Plan): unknown[] {
  const all = actions.flatMap(({ effect }) => (effect.tag === "request" ? [effect.val] : []));
  return all.map(({ verb, body, options }) => [verb, JSON.parse(body || "null"), JSON.parse(options || "{}")]);
}

function extensions({ actions }: wire.Plan): unknown[] {
  const all = actions.flatMap(({ effect }) => (effect.tag === "extension" ? [effect.val] : []));
  return all.map(([name, argument]) => [name, JSON.parse(argument)]);
}

test("declarations add up", () => {
  const wakeBy = [{ kind: Pod, by: { label: "site" }, where: [label("tier").exists()] }];
  const manifest = describe().controller("site", Site, { wakeBy, everyMs: 2000 }).writesStatus(Site).applies(Pod);
  const { reads, writes, controllers } = JSON.parse(JSON.stringify(manifest.may(Pod, ["patch", "delete"])));
  assert.deepEqual(reads[0].fields, ["spec", "metadata.generation", "status"]);
  assert.deepEqual(reads[1], { apiVersion: "v1", kind: "Pod" });
  assert.deepEqual(writes[1].verbs, ["create", "patch", "delete"]);
  assert.equal(controllers[0].periodMs, 2000);
  assert.deepEqual(controllers[0].wakeBy[0].filter.labels, [{ key: "tier", operator: "exists" }]);
});

test("a child is owned, and the caller's body is untouched", () => {
  const body = { metadata: { ownerReferences: [owner] } };
  assert.deepEqual(requests(planned((_, plan) => plan.applyChild(Pod, make(Site), "child", body))), [
    ["apply", { metadata: { ownerReferences: [reference] } }, { force: true, tolerate: ["NamespaceTerminating"] }],
  ]);
  assert.deepEqual(body, { metadata: { ownerReferences: [owner] } });
});

test("finalizers of others survive", () => {
  const plan = planned((_, plan) => {
    plan.addFinalizer(make(Site, { deletionTimestamp: "2030-01-01T00:00:00Z" }), "mine");
    plan.addFinalizer(make(Site, { finalizers: ["theirs"] }), "mine");
    plan.removeFinalizer(make(Pod, { finalizers: ["theirs", "mine"] }), "mine");
  });
  assert.deepEqual(requests(plan), [
    ["merge-patch", { metadata: { finalizers: ["theirs", "mine"] } }, {}],
    ["strategic-patch", { metadata: { "$deleteFromPrimitiveList/finalizers": ["mine"] } }, { tolerate: [404] }],
  ]);
});

test("a claim releases strays, and adopts only after a confirm", () => {
  const answers = ["stray", "orphan"].map((name) => [JSON.stringify(make(Pod, { name }))]);
  const selector = { matchLabels: { app: "web" } };
  const plan = planned((snapshot, plan) => assert.equal(plan.claim(snapshot, Pod, make(Site), selector), undefined), {
    select: () => answers.shift() ?? [],
  });
  assert.deepEqual(requests(plan), [
    [
      "strategic-patch",
      { metadata: { ownerReferences: [{ $patch: "delete", uid: "uid-a" }] } },
      { tolerate: [404, 422] },
    ],
    ["strategic-patch", { metadata: { ownerReferences: [reference] } }, { tolerate: [404] }],
  ]);
  assert.equal(plan.actions[1]?.effect.tag, "confirm");
  assert.deepEqual(plan.actions[2]?.after, [1]);
});

test("a status patch holds only the named members that differ", () => {
  const status = { theirs: 1, old: 1, hosts: [{ a: 1, b: 2 }], counts: { up: 1, constructor: 1 } };
  const plan = planned((_, plan) => {
    plan.setStatus({ ...make(Site), status }, { hosts: [{ b: 2, a: 1 }], absent: null });
    plan.setStatus({ ...make(Site), status }, { old: undefined, counts: { up: 1 } });
  });
  assert.deepEqual(requests(plan), [["merge-patch", { status: { old: null, counts: { constructor: null } } }, {}]]);
});

test("the transition time moves only with the status", () => {
  const [early, late] = [new Date("2030-01-01T00:00:00.5Z"), new Date("2031-01-01T00:00:00Z")];
  const ready: Condition = { type: "Ready", status: "True", reason: "Up", message: "" };
  const held = withCondition(undefined, ready, early);
  assert.deepEqual(withCondition(held, ready, late), held);
  const reworded = { ...ready, reason: "Fine" };
  assert.deepEqual(withCondition(held, reworded, late), [{ ...reworded, lastTransitionTime: "2030-01-01T00:00:00Z" }]);
  const [turned] = withCondition(held, { ...ready, status: "False" }, late);
  assert.equal(turned?.lastTransitionTime, "2031-01-01T00:00:00Z");
});

test("the earliest timer wins, and is rounded up", () => {
  const plan = planned((_, plan) => {
    for (const delay of [Infinity, 1.5, 1000]) plan.requeueAfter(delay);
  });
  assert.equal(plan.requeueAfterMs, 2);
});

test("a memo comes back as it was stored", () => {
  const memo = { text: "é\n😀" };
  const effect = planned((_, plan) => plan.remember(memo)).actions[0]?.effect;
  assert(effect?.tag === "remember");
  planned((snapshot) => assert.deepEqual(snapshot.memo(), memo), { memo: () => effect.val });
});

test("giving up discards the plan", () => {
  const plan = planned((_, plan) => {
    plan.delete(make(Pod));
    throw new Terminal("no");
  });
  assert.deepEqual(plan, { actions: [], verdict: { tag: "terminal", val: "no" }, requeueAfterMs: null });
});

test("mistakes that would pass for a plan are thrown", () => {
  assert.throws(() => planned(async () => {}), /must not be async/);
  assert.throws(() => planned((_, plan) => plan.mergePatch(make(Pod), { replicas: NaN })), /"replicas" is NaN/);
});

test("only named settings are accepted", () => {
  const plugin: Plugin<{ version: string }> = {
    settings: ["version"],
    describe: ({ version }) => new Manifest("sites", version),
    reconcile() {},
  };
  assert.equal(JSON.parse(manifestOf(plugin, '{"version": "2"}')).version, "2");
  assert.throws(() => manifestOf(plugin, '{"verison": "2"}'), /remove: verison/);
});

test("whatever is thrown keeps its text", () => {
  assert.match(accountOf(new RangeError("boom")), /^RangeError: boom\n/);
  assert.deepEqual(["boom", { why: "boom" }, undefined].map(accountOf), ["boom", '{"why":"boom"}', "undefined"]);
});

test("narrowing a read does not widen its fields", () => {
  const where = [label("app").exists()];
  const manifest = describe().selecting(Site, where).inNamespaces(Site, ["shop"]);
  manifest.readsQuietly(Site, ["status"]).optional(Site);
  const site = { apiVersion: "example.com/v1", kind: "Site", fields: [] };
  assert.deepEqual(JSON.parse(JSON.stringify(manifest)).reads, [
    { ...site, fields: ["spec"] },
    { apiVersion: "trimtab.dev/v1alpha1", kind: "APIResource" },
    { ...site, selector: { labels: [{ key: "app", operator: "exists" }], fields: [] } },
    { ...site, namespaces: ["shop"] },
    { ...site, quiet: ["status"] },
    { ...site, optional: true },
  ]);
});

test("a controller takes dangling objects of any kind", () => {
  const manifest = describe().controller("orphan", anyKind(), { danglingOwners: true });
  manifest.controller("other", undefined, { danglingOwners: false });
  const { reads, controllers } = JSON.parse(JSON.stringify(manifest));
  assert.deepEqual(reads, [{ apiVersion: "*", kind: "*", fields: [] }]);
  assert.equal(controllers[0].danglingOwners, true);
  assert.equal(controllers[1].danglingOwners, undefined);
});

test("extensions ask for their verbs", () => {
  const manifest = describe().lists(Pod).deletesCollections(Pod).queries("metrics.k8s.io/v1beta1");
  assert.deepEqual(JSON.parse(JSON.stringify(manifest)).writes, [
    { apiVersion: "v1", kind: "Pod", verbs: ["list", "deletecollection"] },
    { apiVersion: "v1", kind: "Namespace", verbs: ["get"] },
    { apiVersion: "metrics.k8s.io/v1beta1", kind: "*", verbs: ["query"] },
  ]);
});

test("discovery names kinds as kubectl does", () => {
  const held: Record<string, object> = {
    "Pod.v1": { ...make(ApiResource), group: "", version: "v1", resourceKind: "Pod" },
    "Site.v1.example.com": { ...make(ApiResource), group: "example.com", version: "v1", resourceKind: "Site" },
  };
  const get: wire.Source["get"] = ({ key }) => (held[key.name] ? JSON.stringify(held[key.name]) : null);
  const reconcile: Plugin["reconcile"] = (snapshot) => {
    for (const served of [Pod, Site]) {
      const resource = snapshot.apiResource(served);
      assert.deepEqual(resource && servedKind(resource, served.fields), served);
    }
    assert.equal(snapshot.isServed(Pod), true);
    assert.equal(snapshot.isServed(kind("example.com/v2", "Site")), false);
  };
  planned(reconcile, { get });
});

test("a target of any kind is written as its own", () => {
  const reconcile: Plugin["reconcile"] = (snapshot, plan) => {
    assert.throws(() => snapshot.target(Site), /is a Pod, not a Site/);
    const target = snapshot.target(anyKind());
    if (target) plan.delete(target, { wake: true });
  };
  const effect = planned(reconcile, { target: () => JSON.stringify(make(Pod)) }).actions[0]?.effect;
  assert(effect?.tag === "request");
  assert.deepEqual(effect.val.object.kind, { apiVersion: "v1", kind: "Pod" });
  assert.equal(effect.val.options, '{"tolerate":[404],"wake":true}');
});

test("an argument leaves out what is absent", () => {
  const page = { namespace: "shop", labelSelector: "a", fieldSelector: "b=c", limit: 1, continue: "next" };
  const asked = { namespace: "shop", path: ["pods"], parameters: { labelSelector: "a" } };
  const plan = planned((_, plan) => {
    plan.list(Pod);
    plan.list(Site, page);
    plan.query("metrics.k8s.io/v1beta1", { path: ["nodes"], parameters: {} });
    plan.query("metrics.k8s.io/v1beta1", asked);
    plan.review(Pod, undefined, { spec: null });
    plan.deleteCollection(Pod, "shop");
    plan.deleteFromCollection(make(Pod));
    plan.confirmGone(ref(Pod, undefined, "a"), "uid-a");
    plan.sync([anyKind()]);
  });
  const pod = { apiVersion: "v1", kind: "Pod" };
  assert.deepEqual(extensions(plan), [
    ["list", pod],
    ["list", { apiVersion: "example.com/v1", kind: "Site", ...page, fields: ["spec"] }],
    ["query", { apiVersion: "metrics.k8s.io/v1beta1", path: ["nodes"] }],
    ["query", { apiVersion: "metrics.k8s.io/v1beta1", ...asked }],
    ["review", { ...pod, body: { spec: null } }],
    ["delete-collection", { ...pod, namespace: "shop" }],
    ["delete-collection", { ...pod, namespace: "shop", name: "a" }],
    ["confirm-gone", { ...pod, name: "a", uid: "uid-a" }],
    ["sync", { kinds: [{ apiVersion: "*", kind: "*" }] }],
  ]);
});

test("signing and its declarations", () => {
  const plan = planned(
    (snapshot, plan) => {
      plan.signCertificate("ca", { request: "PEM", notBefore: new Date(60_000), notAfter: new Date(65_500) });
      plan.signToken("ca", { at: snapshot.monotonicMs });
    },
    { monotonicMs: () => 1500n },
  );
  assert.deepEqual(extensions(plan), [
    ["sign", { key: "ca", certificate: { request: "PEM", notBefore: 60, notAfter: 65 } }],
    ["sign", { key: "ca", token: { at: 1500 } }],
  ]);
  const manifest = new Manifest("a", "1").signsWith("ca").signsWith("ca").extraRule("bind", "g", "r").memoVersion(2);
  const { signingKeys, extraRules, memoVersion } = JSON.parse(JSON.stringify(manifest));
  const rule = { verb: "bind", apiGroup: "g", resource: "r", resourceNames: [] };
  assert.deepEqual([signingKeys, extraRules, memoVersion], [["ca"], [rule], 2]);
});

test("an argument has options only if any is set", () => {
  const options = { tolerate: [409], onFailure: { reason: "Fell", message: "{error}" }, wake: true };
  const plan = planned((_, plan) => {
    const first = plan.extension("fly", { to: null }, { id: "first", wake: false });
    plan.extension("fly", {}, { after: [first], ...options });
  });
  assert.deepEqual(extensions(plan), [
    ["fly", { to: null }],
    ["fly", { options }],
  ]);
  assert.equal(plan.actions[0]?.id, "first");
  assert.deepEqual(plan.actions[1]?.after, [0]);
});
