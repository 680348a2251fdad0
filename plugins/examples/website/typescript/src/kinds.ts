/** The part of each kind that the operator reads. The host keeps no other field, and none wakes it. */

import { type Condition, type KubeObject, kind } from "./trimtab/index.js";

export interface Website extends KubeObject {
  /** The API server fills in the defaults of the CRD. */
  spec: { image: string; content: string; replicas: number; expose: boolean };
  status?: { observedGeneration?: number; conditions?: Condition[] };
}

export interface Deployment extends KubeObject {
  status?: { observedGeneration?: number; replicas?: number; updatedReplicas?: number; availableReplicas?: number };
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

export const Website = kind<Website>("example.com/v1", "Website", ["spec"]);
// An edit is repaired only if it is seen, so the applied `spec`s are declared though no type has them.
export const Deployment = kind<Deployment>("apps/v1", "Deployment", [
  "metadata.generation",
  'metadata.annotations["example.com/revision"]',
  "spec",
  "status.observedGeneration",
  "status.replicas",
  "status.updatedReplicas",
  "status.availableReplicas",
]);
export const Service = kind("v1", "Service", ["spec"]);
export const ConfigMap = kind<ConfigMap>("v1", "ConfigMap", ["data", "binaryData"]);
// That it exists is all that matters, so no Secret's value reaches the plugin.
export const Secret = kind("v1", "Secret", []);
