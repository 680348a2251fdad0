/** Member clusters: those other than the host's own. */

import { type Kind, type KubeObject, kind } from "./objects.js";

/** A member cluster. */
export interface Cluster extends KubeObject {
  /** Whether its API server answers. */
  ready: boolean;
  /** When it joined, or `ready` last changed. */
  since: string;
  /** Why it is not ready. */
  message: string;
}

/** The member clusters. */
export const Cluster: Kind<Cluster> = kind("trimtab.dev/v1alpha1", "Cluster");

/** The same kind in this member cluster. A manifest says `*` for all of them. */
export function inCluster<T extends KubeObject>(named: Kind<T>, cluster: string): Kind<T> {
  return { ...named, apiVersion: `${cluster}:${named.apiVersion.split(":").pop()}` };
}
