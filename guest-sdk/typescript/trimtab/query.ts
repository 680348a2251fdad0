/** Requirements on labels and fields. */

import type * as wire from "./wire.js";

/** One test of an object, made by {@link label}, {@link field} or {@link matching}. */
export interface Requirement extends Readonly<wire.Requirement> {
  readonly part: "labels" | "fields";
}

/** A label or a field to test. */
interface Subject {
  /** It has one of these values. */
  oneOf(...values: string[]): Requirement;
  /** It is absent or has none of these values. */
  noneOf(...values: string[]): Requirement;
  /** It is there. */
  exists(): Requirement;
  /** It is not there. */
  absent(): Requirement;
}

function subject(part: Requirement["part"], key: string): Subject {
  return {
    oneOf: (...values) => ({ part, key, operator: "one-of", values }),
    noneOf: (...values) => ({ part, key, operator: "none-of", values }),
    exists: () => ({ part, key, operator: "exists", values: [] }),
    absent: () => ({ part, key, operator: "absent", values: [] }),
  };
}

/** Tests a label: `label("app").oneOf("web")`. */
export function label(key: string): Subject {
  return subject("labels", key);
}

/** Tests a declared field, or `controller.uid`, `controller.kind` or `controller.name`. */
export function field(path: string): Subject {
  return subject("fields", path);
}

const METHODS = { In: "oneOf", NotIn: "noneOf", Exists: "exists", DoesNotExist: "absent" } as const;

/** A label selector as objects hold it. An empty one matches everything. */
export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: keyof typeof METHODS; values?: string[] }[];
}

/** The requirements of a label selector. */
export function matching({ matchLabels, matchExpressions, ...rest }: LabelSelector): Requirement[] {
  const [unknown] = Object.keys(rest);
  if (unknown) throw new TypeError(`a label selector has no member ${unknown}; put plain labels under matchLabels`);
  const plain = Object.entries(matchLabels ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    ...plain.map(([key, value]) => label(key).oneOf(value)),
    ...(matchExpressions ?? []).map(({ key, operator, values }) => label(key)[METHODS[operator]](...(values ?? []))),
  ];
}

export function holds({ key, operator, values }: Requirement, labels: Record<string, string> = {}): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === "exists" || operator === "absent") return (value !== undefined) === (operator === "exists");
  return (value !== undefined && values.includes(value)) === (operator === "one-of");
}

export function wireFilter(where: readonly Requirement[] = []): Omit<wire.Query, "namespace"> {
  const filter: Omit<wire.Query, "namespace"> = { labels: [], fields: [] };
  for (const { part, ...requirement } of where) filter[part].push(requirement);
  return filter;
}
