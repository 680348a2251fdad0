/** What a plugin asks for. */

import { ApiResource } from "./discovery.js";
import type { Method } from "./http.js";
import { type Kind, millis, wireKind } from "./objects.js";
import { type Requirement, wireFilter } from "./query.js";
import type { CustomResource } from "./typed.js";
import type { WebhookOptions } from "./webhook.js";
import type { ResourceKind } from "./wire.js";

/** A verb, as in RBAC. */
export type Permission = "get" | "create" | "update" | "patch" | "delete";

/** Lets objects wake a key that has not read them, which finds leftovers whose target is gone. */
export interface WakeBy {
  kind: Kind;
  /** What names the key: the object's controlling owner, its own name, or the value of a label. */
  by: "owner" | "name" | { label: string };
  /** Which objects count. */
  where?: readonly Requirement[];
  /** Only the objects that exist when the plugin starts count. */
  atStartOnly?: boolean;
}

/** How a controller's keys are queued. */
export interface ControllerOptions {
  /** Which targets are queued. One that leaves the filter is run once more. */
  where?: readonly Requirement[];
  /** Queues only the targets that name an owner which the plugin's cache lacks, or which is being deleted. */
  danglingOwners?: boolean;
  wakeBy?: readonly WakeBy[];
  /** A key's first change runs at once; later ones within this period are folded into one run. */
  batchMs?: number;
  /** Runs every key at least this often. */
  everyMs?: number;
  /** The back-off, which doubles with each failure in a row. */
  retry?: { initialMs: number; maxMs: number };
  /** The component that Events name as their source. By default, the controller's name. */
  eventSource?: string;
}

/** What a plugin reads, what it may do, and its controllers. Declarations add up; the operator grants them. */
export class Manifest {
  readonly #head: object;
  readonly #optional: { signingKeys?: string[]; extraRules?: object[]; memoVersion?: number } = {};
  readonly #lists: { http?: object[]; metrics?: object[]; webhooks?: object[]; defines?: object[] } = {};
  readonly #reads = new Map<string, ResourceKind & { fields: string[] | undefined }>();
  readonly #narrowings: object[] = [];
  readonly #writes = new Map<string, ResourceKind & { subresource: string | undefined; verbs: string[] }>();
  readonly #controllers: object[] = [];

  /** The name is a DNS label, and the version is for people. */
  constructor(name: string, version: string) {
    this.#head = { manifestVersion: 1, name, version };
  }

  /**
   * Adds a workqueue, with a key for each `target`, or one key if there is none. Keep the name across versions: field
   * managers are named by it.
   */
  controller(name: string, target: Kind | undefined, options: ControllerOptions = {}): this {
    const { where, danglingOwners, wakeBy = [], batchMs = 0, everyMs, retry, eventSource } = options;
    this.#controllers.push({
      name,
      target: target && wireKind(target),
      filter: filterJson(where),
      danglingOwners: danglingOwners || undefined,
      wakeBy: wakeBy.map(({ kind, by, where, atStartOnly = false }) => {
        return { ...wireKind(kind), by, filter: filterJson(where), atStartOnly };
      }),
      batchMs: millis(batchMs),
      periodMs: everyMs && millis(everyMs),
      retry: retry && { initialMs: millis(retry.initialMs), maxMs: millis(retry.maxMs) },
      eventSource,
    });
    if (target) this.reads(target);
    for (const rule of wakeBy) this.reads(rule.kind);
    return this;
  }

  /** Reads the kind's fields. */
  reads(kind: Kind): this {
    const key = `${kind.apiVersion} ${kind.kind} ${kind.fields ? "part" : "whole"}`;
    const fields = kind.fields && [...new Set([...(this.#reads.get(key)?.fields ?? []), ...kind.fields])];
    this.#reads.set(key, { ...wireKind(kind), fields });
    return this;
  }

  /**
   * Reads only the objects that the API server finds to match. All others read as absent. A test of a field must have
   * one value, and the kind must support that field in field selectors.
   */
  selecting(kind: Kind, where: readonly Requirement[]): this {
    return this.#narrow(kind, { selector: filterJson(where) });
  }

  /** Reads the kind only in these of the granted namespaces. */
  inNamespaces(kind: Kind, namespaces: readonly string[]): this {
    return this.#narrow(kind, { namespaces });
  }

  /** Reads these paths too, without being woken by them. One that the kind's fields cover is not quiet. */
  readsQuietly(kind: Kind, paths: readonly string[]): this {
    return this.#narrow(kind, { quiet: paths });
  }

  /** Reads the kind, but runs even while it is not served. This allows `Snapshot.isServed`; ask that first. */
  optional(kind: Kind): this {
    return this.reads(ApiResource).#narrow(kind, { optional: true });
  }

  /** Asks for these verbs on the kind, or on one of its subresources. */
  may(kind: Kind, verbs: readonly Permission[], subresource?: string): this {
    return this.#write(kind, verbs, subresource);
  }

  /** For `Plan.list`. */
  lists(kind: Kind): this {
    return this.#write(kind, ["list"]);
  }

  /** For `Plan.query` below this API group. */
  queries(apiVersion: string): this {
    return this.#write({ apiVersion, kind: "*" }, ["query"]);
  }

  /** For `Plan.signCertificate` and `Plan.signToken` with the host's key of this name. */
  signsWith(key: string): this {
    this.#optional.signingKeys = [...new Set([...(this.#optional.signingKeys ?? []), key])];
    return this;
  }

  /** Adds a right that is no request to the plugin's roles: approve, sign, attest, escalate or bind. */
  extraRule(verb: string, apiGroup: string, resource: string, resourceNames: readonly string[] = []): this {
    this.#optional.extraRules = [...(this.#optional.extraRules ?? []), { verb, apiGroup, resource, resourceNames }];
    return this;
  }

  /** Lets memos outlive a swap with any version that gives the same number. Raise it when their format changes. */
  memoVersion(version: number): this {
    this.#optional.memoVersion = version;
    return this;
  }

  /** For `Plan.call` and `Plan.http` to URLs that start so. */
  calls(url: string, methods: readonly Method[]): this {
    return this.#add("http", { url, methods });
  }

  /** Declares a metric that only grows. */
  counter(name: string, help: string, labels: readonly string[] = []): this {
    return this.#add("metrics", { name, type: "counter", help, labels });
  }

  /** Declares a metric whose values belong to their keys. Each plan replaces its key's. */
  gauge(name: string, help: string, labels: readonly string[] = []): this {
    return this.#add("metrics", { name, type: "gauge", help, labels });
  }

  /** Declares a metric that counts its values in buckets with these upper bounds. */
  histogram(name: string, help: string, labels: readonly string[], buckets: readonly number[]): this {
    return this.#add("metrics", { name, type: "histogram", help, labels, buckets });
  }

  /** Has the API server ask the plugin about a kind. */
  webhook(name: string, type: "validating" | "mutating" | "conversion", kind: Kind, options?: WebhookOptions): this {
    return this.#add("webhooks", { name, type, ...wireKind(kind), ...options });
  }

  /** Adds a custom resource, for `trimtab crd`, `dev` and `install`. Of several versions, the first is stored. */
  defines(resource: CustomResource): this {
    return this.#add("defines", { ...wireKind(resource), ...resource.definition });
  }

  /** For `Plan.deleteCollection` and `Plan.deleteFromCollection`. The plugin must read Namespaces too. */
  deletesCollections(kind: Kind): this {
    return this.#write(kind, ["deletecollection"]).#write({ apiVersion: "v1", kind: "Namespace" }, ["get"]);
  }

  /** For `Plan.apply` and `Plan.applyChild`. The kind is read too, so that the host repairs edits. */
  applies(kind: Kind): this {
    return this.reads(kind).may(kind, ["create", "patch"]);
  }

  /** For `Plan.setStatus` and `metadata.generation`. */
  writesStatus(kind: Kind): this {
    const status = { ...kind, fields: ["metadata.generation", "status"] };
    return this.reads(kind).reads(status).may(kind, ["patch"], "status");
  }

  /** For `Plan.addFinalizer`, `Plan.removeFinalizer` and `metadata.finalizers`. */
  finalizes(kind: Kind): this {
    const finalizers = { ...kind, fields: ["metadata.finalizers"] };
    return this.reads(kind).reads(finalizers).may(kind, ["patch"]);
  }

  /** For `Plan.claim`. */
  claims(owner: Kind, child: Kind): this {
    return this.may(owner, ["get"]).reads(child).may(child, ["patch"]);
  }

  /** As in `wit/schemas/manifest.json`. */
  toJSON(): object {
    const [reads, writes] = [[...this.#reads.values(), ...this.#narrowings], [...this.#writes.values()]];
    return { ...this.#head, ...this.#optional, ...this.#lists, reads, writes, controllers: this.#controllers };
  }

  #add(member: "http" | "metrics" | "webhooks" | "defines", entry: object): this {
    this.#lists[member] = [...(this.#lists[member] ?? []), entry];
    return this;
  }

  #narrow(kind: Kind, members: object): this {
    // Without `fields`, the entry would ask for whole objects.
    this.#narrowings.push({ ...wireKind(kind), fields: [], ...members });
    return this.reads(kind);
  }

  #write(kind: ResourceKind, verbs: readonly string[], subresource?: string): this {
    const key = `${kind.apiVersion} ${kind.kind} ${subresource ?? ""}`;
    const earlier = this.#writes.get(key)?.verbs ?? [];
    this.#writes.set(key, { ...wireKind(kind), subresource, verbs: [...new Set([...earlier, ...verbs])] });
    return this;
  }
}

function filterJson(where: readonly Requirement[] | undefined): object {
  const written = ({ values, ...test }: Omit<Requirement, "part">): object =>
    test.operator === "exists" || test.operator === "absent" ? test : { ...test, values };
  const { labels, fields } = wireFilter(where);
  return { labels: labels.map(written), fields: fields.map(written) };
}
