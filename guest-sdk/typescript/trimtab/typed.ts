/** Kinds whose type and fields are written once. */

import type { Kind, KubeObject } from "./objects.js";

type Members<T> = NonNullable<T> extends readonly (infer Element)[] ? NonNullable<Element> : NonNullable<T>;

/** The path itself if the type has it, and else those that it does have there. */
type Checked<T, Path> = Path extends `${infer Head extends keyof Members<T> & string}.${infer Rest}`
  ? `${Head}.${Checked<Members<T>[Head], Rest>}`
  : keyof Members<T> & string;

type Below<Path, Name> = Path extends `${Name & string}.${infer Rest}` ? Rest : never;
type First<Path> = Path extends `${infer Head}.${string}` ? Head : Path;

/** The part of a type that these paths name. */
export type Picked<T, Path> = T extends readonly (infer Element)[]
  ? Picked<Element, Path>[]
  : T extends object
    ? { [Name in keyof T as Name & First<Path>]: Name extends Path ? T[Name] : Picked<T[Name], Below<Path, Name>> }
    : T;

/**
 * A kind with some fields of a whole type, such as one of the package `kubernetes-types`. The compiler refuses a path
 * that the type lacks, and the use of a field that no path names:
 * `pick<Deployment>()("apps/v1", "Deployment", ["spec.replicas"])`.
 */
export function pick<Whole>(): <const Paths extends readonly string[]>(
  apiVersion: string,
  kind: string,
  fields: Paths & { [Index in keyof Paths]: Checked<Whole, Paths[Index]> },
) => Kind<KubeObject & Picked<Whole, Paths[number]>> {
  return (apiVersion, kind, fields) => ({ apiVersion, kind, fields });
}

/** An OpenAPI schema, as in a CRD. */
export interface Schema {
  readonly type?: "array" | "boolean" | "integer" | "number" | "object" | "string";
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
  readonly items?: Schema;
  readonly additionalProperties?: Schema;
  readonly [keyword: string]: unknown;
}

type Scalars = { boolean: boolean; integer: number; number: number; string: string };
type Present<S, Properties> =
  | (S extends { required: readonly (infer Name)[] } ? Name : never)
  | { [Name in keyof Properties]: Properties[Name] extends { default: unknown } ? Name : never }[keyof Properties];

/** The type of the values that a schema describes, once the API server has filled in its defaults. */
export type FromSchema<S> = S extends { enum: readonly (infer Value)[] }
  ? Value
  : S extends { type: infer Name extends keyof Scalars }
    ? Scalars[Name]
    : S extends { items: infer Items }
      ? FromSchema<Items>[]
      : S extends { properties: infer All }
        ? { [Name in keyof All & Present<S, All>]: FromSchema<All[Name]> } & {
            [Name in keyof All]?: FromSchema<All[Name]>;
          }
        : S extends { additionalProperties: infer Member }
          ? Record<string, FromSchema<Member>>
          : S extends { "x-kubernetes-int-or-string": true }
            ? number | string
            : unknown;

/** A kind that comes with the plugin; see `Manifest.defines`. */
export interface CustomResource<T extends KubeObject = KubeObject> extends Kind<T> {
  readonly definition: { schema: Schema; plural?: string; clusterScoped?: boolean };
}

/** A custom resource. Its type, its fields and its CRD all follow from the schema of a whole object. */
export function customResource<const S extends Schema>(
  apiVersion: string,
  kind: string,
  schema: S,
  options: { plural?: string; clusterScoped?: boolean } = {},
): CustomResource<KubeObject & FromSchema<S>> {
  const fields = Object.keys(schema.properties ?? {}).filter((name) => name !== "metadata");
  return { apiVersion, kind, fields, definition: { ...options, schema: { type: "object", ...schema } } };
}
