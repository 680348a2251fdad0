/** What a reconcile can know. */

import { ApiResource, qualifiedName } from "./discovery.js";
import { type Key, type Kind, type KubeObject, ref, wireKind, wireRef } from "./objects.js";
import { field, type Requirement, wireFilter } from "./query.js";
import type { Source, Verb } from "./wire.js";

/** Thrown, it discards the plan. The key runs again after its back-off. */
export class Retry extends Error {}

/** Thrown, it discards the plan. The key runs again only when something that it read changes. */
export class Terminal extends Error {}

/** How one action of the key's previous plan went, as in `wit/schemas/outcome.json`. */
export interface Outcome {
  index: number;
  id?: string | null;
  state: "succeeded" | "tolerated" | "failed" | "skipped";
  verb?: Verb | null;
  apiVersion?: string | null;
  kind?: string | null;
  namespace?: string | null;
  name?: string | null;
  subresource?: string | null;
  /** Why it failed or was tolerated. The code is 0 if no answer came. */
  status?: { code: number; reason: string; message: string; details?: unknown };
  /** The answer to a successful request with an id. */
  object?: unknown;
}

/**
 * The cluster as one reconcile sees it. It does not change during the call, and shows the key's earlier writes.
 *
 * Reads are subscriptions: the key runs again when the answer to one of them would differ.
 */
export class Snapshot<Config = unknown> {
  readonly #source: Source;

  constructor(source: Source) {
    this.#source = source;
  }

  /** The name of the controller that is running. */
  get controller(): string {
    return this.#source.controller();
  }

  /** The key to reconcile. */
  get key(): Key {
    const { namespace, name } = this.#source.currentKey();
    return { namespace: namespace ?? undefined, name };
  }

  /** The operator's configuration, as `describe` accepted it. */
  get config(): Config {
    return JSON.parse(this.#source.config());
  }

  /** When the snapshot was taken. */
  get now(): Date {
    return new Date(Number(this.#source.nowMs()));
  }

  /** The same moment on a clock that is never set. Readings can be compared for as long as a memo lasts. */
  get monotonicMs(): number {
    return Number(this.#source.monotonicMs());
  }

  /** The object at the key, unless it is gone. The controller's filter does not hide it. */
  target<T extends KubeObject>(kind: Kind<T>): T | undefined {
    const target = parse<T>(this.#source.target());
    if (target && kind.kind !== "*" && target.kind !== kind.kind) {
      throw new TypeError(`the target is a ${target.kind}, not a ${kind.kind}`);
    }
    return target;
  }

  /** One object. A read that the manifest does not declare throws {@link Retry}; it is never an absence. */
  get<T extends KubeObject>(kind: Kind<T>, namespace: string | undefined, name: string): T | undefined {
    return parse<T>(read(() => this.#source.get(wireRef(ref(kind, namespace, name)))));
  }

  /** The matching objects, ordered by namespace and name. With no namespace: wherever the plugin may read. */
  select<T extends KubeObject>(kind: Kind<T>, namespace: string | undefined, where: readonly Requirement[] = []): T[] {
    const query = { namespace: namespace ?? null, ...wireFilter(where) };
    return read(() => this.#source.select(wireKind(kind), query)).map((text) => JSON.parse(text));
  }

  /** Selects among the objects that `owner` controls. */
  children<T extends KubeObject>(kind: Kind<T>, owner: KubeObject, where: readonly Requirement[] = []): T[] {
    return this.select(kind, owner.metadata.namespace, [field("controller.uid").oneOf(owner.metadata.uid), ...where]);
  }

  /** What discovery says of this version of a kind. The manifest must read {@link ApiResource}. */
  apiResource(kind: Kind): ApiResource | undefined {
    return this.get(ApiResource, undefined, qualifiedName(kind));
  }

  /** Whether discovery has this version of a kind. The manifest must read {@link ApiResource}. */
  isServed(kind: Kind): boolean {
    return this.apiResource(kind) !== undefined;
  }

  /** Up to 65,536 random bytes, fit for secrets. */
  randomBytes(length: number): Uint8Array {
    return this.#source.randomBytes(length);
  }

  /** What `Plan.remember` last stored. A restart or a swap loses it, so a plugin must stay correct without it. */
  memo(): unknown {
    // `Plan.remember` writes ASCII.
    const text = Array.from(this.#source.memo(), (byte) => String.fromCharCode(byte)).join("");
    try {
      return JSON.parse(text);
    } catch {
      return undefined;
    }
  }

  /** From the key's previous plan: every failure, and each action that had an id. Lost whenever the memo is. */
  outcomes(): Outcome[] {
    return this.#source.outcomes().map((text) => JSON.parse(text));
  }
}

function parse<T>(text: string | null): T | undefined {
  return text ? JSON.parse(text) : undefined;
}

function read<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    // The bindings put the host's refusal in `payload`; anything else is the plugin's own mistake.
    throw error instanceof Error && "payload" in error ? new Retry(String(error.payload)) : error;
  }
}
