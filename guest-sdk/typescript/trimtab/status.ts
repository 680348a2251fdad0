/** Conditions, and writing only what differs. */

/** An entry of `status.conditions`. The reason is a word in UpperCamelCase. */
export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  observedGeneration?: number | undefined;
  lastTransitionTime?: string;
}

/** A copy of the conditions, with `wanted` in place of its type's. `lastTransitionTime` moves only with the status. */
export function withCondition(conditions: readonly Condition[] | undefined, wanted: Condition, now: Date): Condition[] {
  const all = conditions ?? [];
  const held = all.find((condition) => condition.type === wanted.type);
  const since = held?.status === wanted.status ? held.lastTransitionTime : undefined;
  const stamped = { ...wanted, lastTransitionTime: since ?? `${now.toISOString().slice(0, 19)}Z` };
  if (!held) return [...all, stamped];
  // The API server drops empty text from built-in kinds, which must not look like a change.
  const same = Object.entries(wanted).every(([member, value]) => equal(own(held, member) ?? "", value ?? ""));
  return all.map((condition) => (condition === held && !same ? stamped : condition));
}

/** The merge patch from `current` to `wanted`, unless they are equal. As in such a patch, null means absent. */
export function mergeDiff(current: unknown, wanted: unknown): unknown {
  if (!isMap(current) || !isMap(wanted)) return equal(current, wanted) ? undefined : wanted;
  const changes = Object.keys({ ...wanted, ...current })
    .map((name) => [name, mergeDiff(own(current, name), own(wanted, name))])
    .filter(([, change]) => change !== undefined);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** Users name the members, and may name one `constructor`. */
function own(map: object, name: string): unknown {
  return Object.hasOwn(map, name) ? Reflect.get(map, name) : null;
}

function isMap(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function equal(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => equal(item, b[at]));
  return isMap(a) && isMap(b) ? mergeDiff(a, b) === undefined : a === b;
}
