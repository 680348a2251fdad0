/** Changing an object's owners and finalizers without disturbing other people's entries. */

import { type Kind, type KubeObject, type Metadata, type OwnerReference, type Ref, ref } from "./objects.js";
import type { Verb } from "./wire.js";

function referenceTo({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export function child(kind: Kind, owner: KubeObject, name: string, body: object): [Ref, object] {
  const { metadata = {} }: { metadata?: Partial<Metadata> } = body;
  const others = (metadata.ownerReferences ?? []).filter((other) => other.uid !== owner.metadata.uid);
  const owned = { ...body, metadata: { ...metadata, ownerReferences: [...others, referenceTo(owner)] } };
  return [ref(kind, owner.metadata.namespace ?? metadata.namespace, name), owned];
}

/**
 * A strategic patch names single entries, so it cannot conflict. Custom resources, whose groups always have a dot,
 * refuse those. They get whole lists, which the host makes conditional on the object being unchanged.
 */
export function metadataPatch(
  object: KubeObject,
  change: "add" | "remove",
  owner: KubeObject | undefined,
  finalizer: string | undefined,
): [Verb, Ref, object] {
  const strategic = !/\..*\//.test(object.apiVersion);
  const edited = <T>(kept: T[], entry: T): T[] => (change === "add" ? [...kept, entry] : kept);
  const { ownerReferences = [], finalizers = [] } = object.metadata;
  const metadata: Record<string, unknown> = {};
  if (owner) {
    const reference = referenceTo(owner);
    const others = ownerReferences.filter((other) => other.uid !== reference.uid);
    const entry = change === "add" ? reference : { $patch: "delete", uid: reference.uid };
    metadata.ownerReferences = strategic ? [entry] : edited(others, reference);
  }
  if (finalizer) {
    const others = finalizers.filter((other) => other !== finalizer);
    const member = strategic && change === "remove" ? "$deleteFromPrimitiveList/finalizers" : "finalizers";
    metadata[member] = strategic ? [finalizer] : edited(others, finalizer);
  }
  return [strategic ? "strategic-patch" : "merge-patch", object, { metadata }];
}
