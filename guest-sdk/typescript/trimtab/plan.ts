/** What a reconcile decides to do. */

import { type ListOptions, listArgument, objectArgument, type QueryOptions, queryArgument } from "./extensions.js";
import { callId, type HttpRequest, type HttpResponse, httpArgument, isFailedWrite, responseOf } from "./http.js";
import { isDeleting, type Kind, type KubeObject, millis, type Ref, toJson, wireKind, wireRef } from "./objects.js";
import { type ExtensionOptions, type Options, type Order, type Step, wireOptions } from "./options.js";
import { child, metadataPatch } from "./ownership.js";
import { field, holds, type LabelSelector, matching, type Requirement } from "./query.js";
import { Retry, type Snapshot } from "./snapshot.js";
import { mergeDiff } from "./status.js";
import type * as wire from "./wire.js";

/**
 * The actions that the host checks as a whole and then runs.
 *
 * They run side by side, except that requests for one object keep their order and `after` adds one. A failed action
 * means a retry. The key does not run again until the snapshot shows its writes, so a plugin need not track them.
 */
export class Plan {
  readonly #plan: wire.Plan;
  /** The ids of the calls that have returned their answers. */
  readonly #answered: string[] = [];
  /** The requests that further ones wait for. */
  #checked: Step[] = [];

  constructor(plan: wire.Plan) {
    this.#plan = plan;
  }

  /** Reads the object live. Give the action an `id` to have the answer next time. */
  get(object: Ref, options?: Options): Step {
    return this.#request("get", object, undefined, options);
  }

  /** Creates the object. With an empty name the host makes one from `metadata.generateName`. */
  create(object: Ref, body: object, options?: Options): Step {
    return this.#request("create", object, body, options);
  }

  /** Replaces an object that the snapshot holds whole, if it is unchanged since. */
  replace(object: Ref, body: object, options?: Options): Step {
    return this.#request("replace", object, body, options);
  }

  /** Server-side apply. Plan it on every run: the host leaves it out while nothing differs. */
  apply(object: Ref, body: object, options?: Options): Step {
    return this.#request("apply", object, body, options);
  }

  /** A merge patch. A list or a null needs that whole field declared, and the object unchanged. */
  mergePatch(object: Ref, patch: object, options?: Options): Step {
    return this.#request("merge-patch", object, patch, options);
  }

  /** A strategic merge patch, which custom resources do not take. */
  strategicPatch(object: Ref, patch: object, options?: Options): Step {
    return this.#request("strategic-patch", object, patch, options);
  }

  /** A JSON patch, conditional on the object being unchanged. */
  jsonPatch(object: Ref, patch: readonly object[], options?: Options): Step {
    return this.#request("json-patch", object, patch, options);
  }

  /** Deletes an object of the snapshot, never a namesake. That it is gone already is no failure. */
  delete(object: Ref, options?: Options): Step {
    return this.#request("delete", object, undefined, options, 404);
  }

  /**
   * Applies an object that `owner` controls, taking back fields that others have edited. It is in the owner's
   * namespace; a cluster-scoped owner's is in the body's `metadata.namespace`, if any.
   */
  applyChild(kind: Kind, owner: KubeObject, name: string, body: object, options?: Options): Step {
    const forced = { force: true, ...options };
    return this.#request("apply", ...child(kind, owner, name, body), forced, "NamespaceTerminating");
  }

  /** Creates an object that `owner` controls, placed as by {@link applyChild}. */
  createChild(kind: Kind, owner: KubeObject, name: string, body: object, options?: Options): Step {
    return this.#request("create", ...child(kind, owner, name, body), options, "NamespaceTerminating");
  }

  /** Patches the members of the status that `wanted` names, if they differ. Null or `undefined` removes one. */
  setStatus(object: KubeObject & { status?: object }, wanted: object, options?: Options): Step | undefined {
    const current = Object.entries(object.status ?? {}).filter(([name]) => Object.hasOwn(wanted, name));
    // Through JSON, so that a Date equals the text that it was stored as.
    const status = mergeDiff(Object.fromEntries(current), JSON.parse(toJson(wanted)));
    if (status === undefined) return undefined;
    return this.#request("merge-patch", object, { status }, { ...options, subresource: "status" });
  }

  /** Adds the finalizer, unless the object has it or is being deleted. Put what it protects `after` this. */
  addFinalizer(object: KubeObject, finalizer: string, options?: Options): Step | undefined {
    if (object.metadata.finalizers?.includes(finalizer) || isDeleting(object)) return undefined;
    return this.#request(...metadataPatch(object, "add", undefined, finalizer), options);
  }

  /** Removes the finalizer, if the object has it. That the object is gone is no failure. */
  removeFinalizer(object: KubeObject, finalizer: string, options?: Options): Step | undefined {
    if (!object.metadata.finalizers?.includes(finalizer)) return undefined;
    return this.#request(...metadataPatch(object, "remove", undefined, finalizer), options, 404);
  }

  /**
   * Adopts the orphans that the selector matches, releases children that it does not, and returns the rest.
   *
   * While there are adoptions the answer is `undefined`: return, and the key runs again once they are made. Only
   * objects that pass `among` count. The `finalizer` is added on adoption and removed on release.
   */
  claim<T extends KubeObject>(
    snapshot: Snapshot,
    kind: Kind<T>,
    owner: KubeObject,
    selector: LabelSelector,
    { among = [], finalizer }: { among?: readonly Requirement[]; finalizer?: string } = {},
  ): T[] | undefined {
    const tests = matching(selector);
    const children: T[] = [];
    for (const held of snapshot.children(kind, owner, among)) {
      if (tests.every((test) => holds(test, held.metadata.labels))) children.push(held);
      // 422 is how a patch reports that the uid is now a namesake's.
      else if (!isDeleting(owner)) this.#request(...metadataPatch(held, "remove", owner, finalizer), {}, 404, 422);
    }
    if (isDeleting(owner)) return children;
    const unowned = [...tests, ...among, field("controller.uid").absent()];
    const orphans = snapshot.select(kind, owner.metadata.namespace, unowned).filter((orphan) => !isDeleting(orphan));
    if (orphans.length === 0) return children;
    // Adopted by an owner that is gone, they would be collected as garbage.
    const after = [this.confirm(owner)];
    for (const orphan of orphans) this.#request(...metadataPatch(orphan, "add", owner, finalizer), { after }, 404);
    return undefined;
  }

  /** Checks live that this very object exists and is not being deleted. Put steps that rely on it `after` this. */
  confirm(object: KubeObject, order?: Order): Step {
    return this.#push({ tag: "confirm", val: [wireRef(object), object.metadata.uid] }, order);
  }

  /** Checks live that there is no such object. */
  confirmAbsent(object: Ref, order?: Order): Step {
    return this.#push({ tag: "confirm", val: [wireRef(object), null] }, order);
  }

  /** Records a Normal Event, by default about the target. */
  event(reason: string, message: string, options?: Order & { about?: Ref }): Step {
    return this.#event(false, reason, message, options);
  }

  /** Records a Warning Event, by default about the target. */
  warning(reason: string, message: string, options?: Order & { about?: Ref }): Step {
    return this.#event(true, reason, message, options);
  }

  /** Replaces this key's memo with a JSON value. */
  remember(memo: unknown, order?: Order): Step {
    // In ASCII, which every version of the plugin can read after a swap.
    const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const ascii = toJson(memo).replace(/[^ -~]/g, escaped);
    return this.#push({ tag: "remember", val: Uint8Array.from(ascii, (unit) => unit.charCodeAt(0)) }, order);
  }

  /**
   * Lists objects live, pruned to the kind's fields. It needs `Manifest.lists`. Give the action an `id` to have a
   * `Page` next time.
   */
  list(kind: Kind, listed: ListOptions = {}, options?: ExtensionOptions): Step {
    return this.extension("list", listArgument(kind, listed), options);
  }

  /** Sends a GET below an API group. It needs `Manifest.queries`. */
  query(apiVersion: string, asked: QueryOptions, options?: ExtensionOptions): Step {
    return this.extension("query", queryArgument(apiVersion, asked), options);
  }

  /** Creates an object that has no name and is not stored, such as a SubjectAccessReview. It needs `create`. */
  review(kind: Kind, namespace: string | undefined, body: object, options?: ExtensionOptions): Step {
    return this.extension("review", { ...wireKind(kind), namespace, body }, options);
  }

  /**
   * Deletes all objects of a kind in a Namespace that the snapshot shows as being deleted. It needs
   * `Manifest.deletesCollections`.
   */
  deleteCollection(kind: Kind, namespace: string, options?: ExtensionOptions): Step {
    return this.extension("delete-collection", { ...wireKind(kind), namespace }, options);
  }

  /** As {@link deleteCollection}, for one object of a kind that lacks that verb. */
  deleteFromCollection(object: Ref, options?: ExtensionOptions): Step {
    return this.extension("delete-collection", objectArgument(object), options);
  }

  /** Checks that the object with this uid does not exist, even if a namesake does. It needs `get`. */
  confirmGone(object: Ref, uid: string, options?: ExtensionOptions): Step {
    return this.extension("confirm-gone", { ...objectArgument(object), uid }, options);
  }

  /** Proves the cache fresh: after it, the key's next snapshot shows all objects of these kinds that exist now. */
  sync(kinds: readonly Kind[], namespace?: string, options?: ExtensionOptions): Step {
    return this.extension("sync", { kinds: kinds.map(wireKind), namespace }, options);
  }

  /** Has the host issue a certificate for a request in PEM. With an id, the outcome has it as `certificate`. */
  signCertificate(
    key: string,
    template: { request: string; notBefore: Date; notAfter: Date; keyUsages?: string[]; extendedKeyUsages?: string[] },
    options?: ExtensionOptions,
  ): Step {
    const [notBefore, notAfter] = [template.notBefore, template.notAfter].map((at) => Math.floor(at.getTime() / 1000));
    return this.extension("sign", { key, certificate: { ...template, notBefore, notAfter } }, options);
  }

  /** Has the host issue a JSON Web Token. With an id, the outcome has it as `token`. */
  signToken(key: string, claims: object, options?: ExtensionOptions): Step {
    return this.extension("sign", { key, token: claims }, options);
  }

  /** Sends a request whose answer this reconcile does not need; it fails unless that is 2xx. See also {@link call}. */
  http(request: HttpRequest, options?: ExtensionOptions): Step {
    return this.extension("http", httpArgument(request), options);
  }

  /**
   * The answer to a request, whatever its status. It is sent once the plan's earlier requests have succeeded.
   *
   * Until the answer is there, this throws `Retry` and the plan ends here, even if that is caught. The key then runs
   * again from its start, and the calls so far return their answers. So give each call a name of its own, and keep the
   * time and random values out of requests. If no answer came, the `Retry` says why.
   */
  call(snapshot: Snapshot, name: string, request: HttpRequest): HttpResponse {
    const argument = httpArgument(request);
    const id = callId(name, argument);
    const outcome = snapshot.outcomes().find((it) => it.state !== "skipped" && it.id?.replace(/#[^#]*$/, "") === name);
    // A case may leave the hash out.
    if (outcome?.id === id || outcome?.id === name) {
      this.#answered.push(outcome.id);
      return responseOf(outcome);
    }
    if (outcome) {
      // What is wanted has changed since the exchange began, so it begins again.
      this.extension("continue", { keep: [] });
    } else {
      const after = this.#requests();
      this.extension("http", { ...argument, anyStatus: true }, { after, id });
      this.extension("continue", { keep: this.#answered }, { after });
    }
    throw new Retry(`the call ${name} has no answer yet`);
  }

  /**
   * Call this between a reconcile's writes and its status. It returns why a write failed in the key's previous plan,
   * for the status to report. If none did, later requests are sent only once the earlier ones have succeeded, so that
   * the status never claims what was refused.
   */
  checkWrites(snapshot: Snapshot): string | undefined {
    const failure = snapshot.outcomes().find(isFailedWrite);
    if (!failure) {
      this.#checked = this.#requests();
      return undefined;
    }
    // Should they succeed this time, the report is to be taken back.
    for (const { effect } of this.#plan.actions) {
      if (effect.tag !== "request") continue;
      effect.val.options = toJson({ ...JSON.parse(effect.val.options || "{}"), wake: true });
    }
    return failure.status?.message ?? "";
  }

  /** Adds to a counter, sets this key's value of a gauge, or has a histogram observe a value. */
  metric(name: string, value: number, labels: Record<string, string> = {}, order?: Order): Step {
    return this.extension("metric", { name, value, labels }, order);
  }

  /** An extension that this SDK has no method for. The options become the argument's `options`. */
  extension(name: string, argument: object, { after, id, ...rest }: ExtensionOptions = {}): Step {
    const options = wireOptions(rest);
    const text = toJson(options ? { ...argument, options } : argument);
    return this.#push({ tag: "extension", val: [name, text] }, { after, id });
  }

  /** Runs the key again after this long. The earliest call wins, and a plan without one clears the key's timer. */
  requeueAfter(milliseconds: number): void {
    this.#plan.requeueAfterMs = Math.min(this.#plan.requeueAfterMs ?? Infinity, millis(milliseconds));
  }

  /** Runs the actions, and then the key again after its back-off. */
  retry(why: string): void {
    this.#plan.verdict = { tag: "retry", val: why };
  }

  /** Runs the actions, and reports a problem that trying again will not solve. */
  terminal(why: string): void {
    this.#plan.verdict = { tag: "terminal", val: why };
  }

  #request(verb: wire.Verb, object: Ref, body?: object, options: Options = {}, ...expected: (number | string)[]): Step {
    const { after, id, subresource = null, ...rest } = options;
    const given = wireOptions(rest, expected);
    const text = { body: body ? toJson(body) : "", options: given ? toJson(given) : "" };
    return this.#push({ tag: "request", val: { verb, object: wireRef(object), subresource, ...text } }, { after, id });
  }

  #requests(): Step[] {
    return this.#plan.actions.flatMap(({ effect }, index) => (effect.tag === "request" ? [{ index }] : []));
  }

  #event(warning: boolean, reason: string, message: string, options: Order & { about?: Ref } = {}): Step {
    const about = options.about ? wireRef(options.about) : null;
    return this.#push({ tag: "event", val: { about, warning, reason, message } }, options);
  }

  #push(effect: wire.Effect, { after = [], id }: Order = {}): Step {
    const checked = effect.tag === "request" ? this.#checked : [];
    const earlier = [...checked, ...after].flatMap((step) => (step ? [step.index] : []));
    return { index: this.#plan.actions.push({ effect, after: earlier, id: id ?? null }) - 1 };
  }
}
