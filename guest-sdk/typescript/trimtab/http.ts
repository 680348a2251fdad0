/** HTTP requests, which the host sends. `docs/http.md` specifies them. */

import { toJson } from "./objects.js";
import { type Outcome, Retry } from "./snapshot.js";

/** An HTTP method. */
export type Method = "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";

/** A request to a URL that `Manifest.calls` has asked for. Put users' text into it through `encodeURIComponent`. */
export interface HttpRequest {
  method: Method;
  url: string;
  headers?: Record<string, string>;
  /** The body, as text. */
  body?: string;
  /** Or else as a value. */
  json?: unknown;
}

/** A server's answer. */
export interface HttpResponse {
  status: number;
  /** Whether the status is 2xx. */
  ok: boolean;
  /** By their names in lower case. */
  headers: Record<string, string>;
  /** Empty if it is not UTF-8. */
  body: string;
  /** The body in that case. */
  bodyBase64?: string;
}

export function httpArgument({ json, ...request }: HttpRequest): object {
  if (json === undefined) return request;
  const isTyped = Object.keys(request.headers ?? {}).some((name) => name.toLowerCase() === "content-type");
  const headers = isTyped ? request.headers : { "content-type": "application/json", ...request.headers };
  return { ...request, headers, body: toJson(json) };
}

export function responseOf({ object, status }: Outcome): HttpResponse {
  if (!object) throw new Retry(status?.message ?? "");
  const answer = object as Partial<HttpResponse> & { status: number };
  return { headers: {}, body: "", ...answer, ok: answer.status >= 200 && answer.status < 300 };
}

/** Tells one request from another of the same name. */
export function callId(name: string, argument: object): string {
  const step = (hash: number, unit: string): number => Math.imul(hash ^ unit.charCodeAt(0), 0x01000193) >>> 0;
  return `${name}#${toJson(argument).split("").reduce(step, 0x811c9dc5).toString(16).padStart(8, "0")}`;
}

export function isFailedWrite({ state, verb, subresource, status }: Outcome): boolean {
  const isStale = verb !== "apply" && status?.reason === "Conflict";
  return state === "failed" && verb !== "get" && subresource !== "status" && !isStale;
}
