/** Calls a plugin's two functions. */

import type { Manifest } from "./manifest.js";
import { Plan } from "./plan.js";
import { Retry, Snapshot, Terminal } from "./snapshot.js";
import type * as wire from "./wire.js";

/** A plugin. Every call runs in a fresh instance, so no variable carries over. */
export interface Plugin<Config = object> {
  /** The members that the operator's configuration may have. Others are refused. */
  settings?: readonly (keyof Config & string)[];
  /** Says what the plugin reads and does. Check the configuration's values here: a throw refuses it. */
  describe(config: Config): Manifest;
  /** Decides what to do about the snapshot's key. It may throw `Retry` or `Terminal`; any other throw traps. */
  reconcile(snapshot: Snapshot<Config>, plan: Plan): void;
}

export function manifestOf<Config>(plugin: Plugin<Config>, configJson: string): string {
  const config = JSON.parse(configJson);
  const known: readonly string[] = plugin.settings ?? [];
  const unknown = Object.keys(config).filter((member) => !known.includes(member));
  if (unknown.length > 0) {
    throw new Terminal(`the configuration has unknown members; correct or remove: ${unknown.sort().join(", ")}`);
  }
  return JSON.stringify(plugin.describe(config));
}

export function planOf<Config>(plugin: Plugin<Config>, source: wire.Source): wire.Plan {
  const plan: wire.Plan = { actions: [], verdict: { tag: "done" }, requeueAfterMs: null };
  try {
    const returned: unknown = plugin.reconcile(new Snapshot(source), new Plan(plan));
    // Its throws, and whatever follows an await, would be lost.
    if (returned instanceof Promise) throw new TypeError("reconcile must not be async");
    return stepOf(plan) ?? plan;
  } catch (error) {
    if (!(error instanceof Retry || error instanceof Terminal)) throw error;
    const step = stepOf(plan);
    if (step) return step;
    const tag = error instanceof Terminal ? "terminal" : "retry";
    return { actions: [], verdict: { tag, val: error.message }, requeueAfterMs: null };
  }
}

/** The part up to the call that has no answer yet, if there is one. */
function stepOf({ actions }: wire.Plan): wire.Plan | undefined {
  const end = actions.findIndex(({ effect }) => effect.tag === "extension" && effect.val[0] === "continue");
  return end < 0 ? undefined : { actions: actions.slice(0, end + 1), verdict: { tag: "done" }, requeueAfterMs: null };
}

/** The message, then the innermost calls. */
export function accountOf(error: unknown): string {
  if (error instanceof Retry || error instanceof Terminal) return error.message;
  // Positions are those of the bundle, which would mislead.
  if (error instanceof Error) return `${error}\n${error.stack?.replace(/ \(.*:\d+:\d+\)$/gm, "") ?? ""}`.trimEnd();
  try {
    return typeof error === "object" ? JSON.stringify(error) : String(error);
  } catch {
    return String(error);
  }
}
