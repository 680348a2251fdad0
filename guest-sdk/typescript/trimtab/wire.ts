/** The types of `wit/reconciler.wit`, as the QuickJS backend maps them. */

export type ResourceKind = { apiVersion: string; kind: string };
export type ObjectKey = { namespace: string | null; name: string };
export type ObjectRef = { kind: ResourceKind; key: ObjectKey };
export type Operator = "one-of" | "none-of" | "exists" | "absent";
export type Requirement = { key: string; operator: Operator; values: string[] };
export type Query = { namespace: string | null; labels: Requirement[]; fields: Requirement[] };
export type Verb = "get" | "create" | "replace" | "apply" | "merge-patch" | "strategic-patch" | "json-patch" | "delete";
export type Request = { verb: Verb; object: ObjectRef; subresource: string | null; body: string; options: string };
export type Event = { about: ObjectRef | null; warning: boolean; reason: string; message: string };
export type Effect =
  | { tag: "request"; val: Request }
  | { tag: "confirm"; val: [ObjectRef, string | null] }
  | { tag: "event"; val: Event }
  | { tag: "remember"; val: Uint8Array }
  | { tag: "extension"; val: [string, string] };
export type Action = { effect: Effect; after: number[]; id: string | null };
export type Verdict = { tag: "done" } | { tag: "retry" | "terminal"; val: string };
export type Plan = { actions: Action[]; verdict: Verdict; requeueAfterMs: number | null };

/** The `snapshot` interface. `get` and `select` throw their errors. */
export interface Source {
  controller(): string;
  currentKey(): ObjectKey;
  target(): string | null;
  get(object: ObjectRef): string | null;
  select(kind: ResourceKind, query: Query): string[];
  nowMs(): bigint;
  monotonicMs(): bigint;
  randomBytes(length: number): Uint8Array;
  config(): string;
  memo(): Uint8Array;
  outcomes(): string[];
}
