/** What the API server serves, as the host shows it. */

import { type Kind, type KubeObject, kind } from "./objects.js";

const API_VERSION = "trimtab.dev/v1alpha1";

/** One version of one kind. Its name is `KIND.VERSION.GROUP`. */
export interface ApiResource extends KubeObject {
  /** Empty for the core group. */
  group: string;
  version: string;
  /** For example `Deployment`. */
  resourceKind: string;
  /** For example `deployments`. */
  resource: string;
  namespaced: boolean;
  /** As in RBAC. */
  verbs: string[];
  /** True for one version of each kind. */
  preferred: boolean;
}

/** The kinds that are served. Reading them needs no grant. */
export const ApiResource: Kind<ApiResource> = kind(API_VERSION, "APIResource");

/** One version of one API group. Its name is `VERSION.GROUP`. */
export interface ApiGroupVersion extends KubeObject {
  /** Empty for the core group. */
  group: string;
  version: string;
  /** Whether its server does not answer, so that it may have kinds which are unknown. */
  stale: boolean;
}

/** The versions of API groups that are served. Reading them needs no grant. */
export const ApiGroupVersion: Kind<ApiGroupVersion> = kind(API_VERSION, "APIGroupVersion");

/** The kind that the resource describes, with these fields as for {@link kind}. */
export function servedKind({ group, version, resourceKind }: ApiResource, fields?: readonly string[]): Kind {
  return kind(group ? `${group}/${version}` : version, resourceKind, fields);
}

export function qualifiedName(named: Kind): string {
  return [named.kind, ...named.apiVersion.split("/").reverse()].join(".");
}
