/** Kinds, objects and their names. */

import type * as wire from "./wire.js";

/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** The members from `annotations` on are absent unless the manifest declares them. */
export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  labels?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  deletionTimestamp?: string;
  annotations?: Record<string, string>;
  finalizers?: string[];
  generation?: number;
  creationTimestamp?: string;
}

/** What every object has. A map or list with no declared field in it is left out. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

declare const objects: unique symbol;

/** A kind whose objects are read as `T`. */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly fields: readonly string[] | undefined;
  readonly [objects]?: T;
}

/**
 * Names a kind, and the part of its objects that the plugin sees and is woken by: paths such as `spec.nodeName`, or
 * whole objects if there is no list. Nothing checks objects against `T` at run time.
 */
export function kind<T extends KubeObject = KubeObject>(
  apiVersion: string,
  kind: string,
  fields?: readonly string[],
): Kind<T> {
  return { apiVersion, kind, fields };
}

/**
 * Stands for every kind, in a read, a target, a `select` or a write. The fields must lie within `metadata`. Each object
 * that is read this way has its own `apiVersion` and `kind`, which the methods of `Plan` use.
 */
export function anyKind(fields: readonly string[] = []): Kind {
  return kind("*", "*", fields);
}

/** An object's place within its kind. Only cluster-scoped objects have no namespace. */
export interface Key {
  namespace?: string | undefined;
  name: string;
}

/** One object, which need not exist. Every {@link KubeObject} is one. */
export interface Ref {
  apiVersion: string;
  kind: string;
  metadata: Key;
}

/** Names an object. */
export function ref({ apiVersion, kind }: Kind, namespace: string | undefined, name: string): Ref {
  return { apiVersion, kind, metadata: { namespace, name } };
}

/** Whether the object has a deletion timestamp. */
export function isDeleting(object: KubeObject): boolean {
  return Boolean(object.metadata.deletionTimestamp);
}

/** Whether that very `owner` controls the object. */
export function isControlledBy(object: KubeObject, owner: KubeObject): boolean {
  return (object.metadata.ownerReferences ?? []).some((other) => other.controller && other.uid === owner.metadata.uid);
}

export function wireKind({ apiVersion, kind }: wire.ResourceKind): wire.ResourceKind {
  return { apiVersion, kind };
}

export function wireRef(object: Ref): wire.ObjectRef {
  return { kind: wireKind(object), key: { namespace: object.metadata.namespace ?? null, name: object.metadata.name } };
}

/** Rounds up, so that a key does not wake just before its time, and saturates at 49 days. */
export function millis(duration: number): number {
  if (Number.isNaN(duration)) throw new RangeError("a duration is NaN; give a number of milliseconds");
  return Math.min(Math.max(Math.ceil(duration), 0), 2 ** 32 - 1);
}

/** Refuses the numbers that `JSON.stringify` writes as null, which in a patch would remove the field. */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, (member, inner: unknown) => {
    if (typeof inner === "number" && !Number.isFinite(inner)) {
      throw new RangeError(`"${member}" is ${inner}, which JSON cannot hold`);
    }
    return inner;
  });
}
