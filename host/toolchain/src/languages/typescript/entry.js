/** The component's module: the project's, after the globals that it may use. */

import "./globals.js";

import { reconcile as decide } from "../../src/plugin.ts";
import { finishBuild } from "./globals.js";

export * from "../../src/plugin.ts";

export function reconcile() {
  const plan = decide();
  // The engine reads a u32 as a signed number, and would stop at half of the WIT's limit.
  if (plan.requeueAfterMs) plan.requeueAfterMs |= 0;
  return plan;
}

finishBuild();
