/** Admission and conversion webhooks. `docs/webhooks.md` specifies them. */

import { type KubeObject, toJson } from "./objects.js";

/** How a webhook is called. */
export interface WebhookOptions {
  /** For admission. By default, creates and updates. */
  operations?: readonly ("CREATE" | "UPDATE" | "DELETE")[];
  /** For admission: lets requests through when the webhook fails or cannot be reached. */
  ignoreFailure?: boolean;
  /** From 1 to 30. By default, 10. */
  timeoutSeconds?: number;
}

/** A request that the API server asks about. It is allowed unless it is denied. */
export interface Admission<Config = unknown> {
  /** The name of the webhook that is asked. */
  readonly webhook: string;
  /** The operator's configuration. */
  readonly config: Config;
  readonly operation: "CREATE" | "UPDATE" | "DELETE";
  readonly namespace?: string;
  /** Who makes it. */
  readonly userInfo: { username: string; groups?: string[] };
  /** Whether nothing will be stored. */
  readonly dryRun: boolean;
  /** The object as it is to be, unless it is deleted. A mutating webhook may change it. */
  object: KubeObject | null;
  /** The object as it is stored, unless it is created. */
  readonly oldObject: KubeObject | null;
  /** Denies the request. Several reasons are all shown. */
  deny(why: string): void;
  /** Shows a warning to whoever made the request. */
  warn(warning: string): void;
}

/** The functions of a plugin that answer webhooks. They need `world: webhook-server` in `trimtab.yaml`. */
export interface Webhooks<Config> {
  /** Answers the validating and mutating webhooks. A throw fails the call, which is not a denial. */
  admit?(request: Admission<Config>): void;
  /** Changes an object into the form of another version. Its `apiVersion` is set afterwards. */
  convert?(object: KubeObject, apiVersion: string): void;
}

export function answerOf<Config>(plugin: Webhooks<Config>, webhook: string, config: string, text: string): string {
  const request = JSON.parse(text);
  const apiVersion: string | undefined = request.desiredAPIVersion;
  if (apiVersion !== undefined) {
    if (!plugin.convert) throw new TypeError(`the webhook ${webhook} needs \`convert\``);
    for (const object of request.objects as KubeObject[]) {
      if (object.apiVersion !== apiVersion) refuseResult(plugin.convert(object, apiVersion));
      object.apiVersion = apiVersion;
    }
    return toJson({ objects: request.objects });
  }
  if (!plugin.admit) throw new TypeError(`the webhook ${webhook} needs \`admit\``);
  const denials: string[] = [];
  const warnings: string[] = [];
  const admission: Admission<Config> = {
    ...request,
    webhook,
    config: JSON.parse(config),
    deny: (why) => denials.push(why.toWellFormed()),
    warn: (warning) => warnings.push(warning.toWellFormed()),
  };
  const before = toJson(admission.object);
  refuseResult(plugin.admit(admission));
  const object = toJson(admission.object) === before ? undefined : admission.object;
  return toJson({ denied: denials.length > 0 ? denials.join("; ") : undefined, warnings, object });
}

/** Whatever follows an await would be lost, and so would a verdict or an object that is returned. */
function refuseResult(returned: unknown): void {
  if (typeof returned === "object" || typeof returned === "boolean") {
    throw new TypeError("a webhook must change its argument; it must not be async or return a result");
  }
}
