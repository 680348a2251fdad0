/** What the actions that are extensions in the WIT take and answer. `docs/any-kind.md` specifies them. */

import { type Kind, type KubeObject, type Ref, wireKind } from "./objects.js";

/** What a live list asks for. By default, all objects in every namespace. */
export interface ListOptions {
  namespace?: string | undefined;
  /** As kubectl takes one. */
  labelSelector?: string;
  /** As kubectl takes one. */
  fieldSelector?: string;
  /** At most this many objects. */
  limit?: number;
  /** The `continue` of the previous {@link Page}. */
  continue?: string | undefined;
}

/** The answer to a live list. */
export interface Page<T extends KubeObject = KubeObject> {
  items: T[];
  /** Present if there are more. */
  continue?: string;
}

/** What a query asks for below its API group. */
export interface QueryOptions {
  namespace?: string | undefined;
  /** Its segments, such as `["pods"]`. */
  path: readonly string[];
  parameters?: Record<string, string>;
}

export function listArgument(kind: Kind, listed: ListOptions): object {
  return { ...wireKind(kind), ...listed, fields: kind.fields };
}

export function queryArgument(apiVersion: string, { parameters = {}, ...rest }: QueryOptions): object {
  return { apiVersion, ...rest, parameters: Object.keys(parameters).length > 0 ? parameters : undefined };
}

export function objectArgument(object: Ref): object {
  return { ...wireKind(object), namespace: object.metadata.namespace, name: object.metadata.name };
}
