/** Joins a plugin to the component interface. */

/// <reference path="./globals.d.ts" />
/// <reference path="./host.d.ts" />

import { log as write } from "trimtab:plugin/log@0.1.0";
import source from "trimtab:plugin/snapshot@0.1.0";

import { accountOf, manifestOf, type Plugin, planOf } from "./plugin.js";
import { answerOf, type Webhooks } from "./webhook.js";

let reconciling = false;

// QuickJS seeds its generator at build time, so every call and every holder of the file would share one sequence.
Math.random = (): number => {
  if (!reconciling) throw new Error("Math.random has no seed outside reconcile; draw random values there");
  return source.randomBytes(6).reduce((fraction, byte) => (fraction + byte) / 256, 0);
};

Reflect.set(globalThis, "fetch", () => {
  throw new Error("a plugin has no sockets; use plan.call or plan.http instead, and the host sends the request");
});

/** Lines for the host's log, which adds the plugin and the key. Not for top-level code, which has no host. */
export const log = {
  debug: (message: string): void => write("debug", message.toWellFormed()),
  info: (message: string): void => write("info", message.toWellFormed()),
  warn: (message: string): void => write("warn", message.toWellFormed()),
  error: (message: string): void => write("error", message.toWellFormed()),
};

/** Makes the component's exports: `export const { describe, reconcile } = plugin({ ... })`. */
export function plugin<Config = object>(
  definition: Plugin<Config>,
): { describe(config: string): string; reconcile(): unknown } {
  return {
    describe(config) {
      try {
        return manifestOf(definition, config);
      } catch (error) {
        // A thrown string is the export's `err`.
        throw accountOf(error).toWellFormed();
      }
    },
    reconcile() {
      reconciling = true;
      try {
        return planOf(definition, source);
      } catch (error) {
        // The throw traps, and the host reports the last error line as the cause.
        log.error(accountOf(error));
        throw error;
      }
    },
  };
}

/** The same with a third export, `webhook`, for a project with `world: webhook-server` in its `trimtab.yaml`. */
export function pluginWithWebhooks<Config = object>(
  definition: Plugin<Config> & Webhooks<Config>,
): ReturnType<typeof plugin> & { webhook(name: string, config: string, request: string): string } {
  return {
    ...plugin(definition),
    webhook(name, config, request) {
      try {
        return answerOf(definition, name, config, request);
      } catch (error) {
        throw accountOf(error).toWellFormed();
      }
    },
  };
}
