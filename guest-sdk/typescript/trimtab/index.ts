/**
 * Write Trimtab plugins in TypeScript.
 *
 * A plugin is a function from a {@link Snapshot} of the cluster to a {@link Plan}. The host watches what it read, runs
 * it again when that changes, and retries what fails. In `src/plugin.ts`, write
 * `export const { describe, reconcile } = plugin({ ... })`.
 *
 * It runs in QuickJS: the language's own library is there, with what `globals.d.ts` lists, but no event loop.
 * Top-level code runs once, at build time, so read the clock or draw random values only inside `reconcile`.
 *
 * @module
 */

export { Cluster, inCluster } from "./clusters.js";
export { log, plugin, pluginWithWebhooks } from "./component.js";
export { ApiGroupVersion, ApiResource, servedKind } from "./discovery.js";
export type { ListOptions, Page, QueryOptions } from "./extensions.js";
export { contentHash } from "./hash.js";
export type { HttpRequest, HttpResponse, Method } from "./http.js";
export { type ControllerOptions, Manifest, type Permission, type WakeBy } from "./manifest.js";
export type { Key, Kind, KubeObject, Metadata, OwnerReference, Ref } from "./objects.js";
export { anyKind, isControlledBy, isDeleting, kind, ref } from "./objects.js";
export type { ExtensionOptions, Notice, Options, Order, Step } from "./options.js";
export type { Plan } from "./plan.js";
export type { Plugin } from "./plugin.js";
export { parseQuantity, type Quantity } from "./quantity.js";
export { field, type LabelSelector, label, matching, type Requirement } from "./query.js";
export { parseSelector, selectorText } from "./selector-text.js";
export { type Outcome, Retry, type Snapshot, Terminal } from "./snapshot.js";
export { type Condition, withCondition } from "./status.js";
export { type CustomResource, customResource, type FromSchema, type Picked, pick, type Schema } from "./typed.js";
export type { Admission, WebhookOptions, Webhooks } from "./webhook.js";
