/** The options that refine an action. */

/** Stands for a planned action that later ones can wait for. */
export interface Step {
  /** Its place in the plan. */
  readonly index: number;
}

/** An Event that depends on how a request went. */
export interface Notice {
  reason: string;
  /** `{name}` stands for the name of the request's object, and `{error}` for the API server's message. */
  message: string;
  /** Makes it about the request's object instead of the target. */
  aboutObject?: boolean;
}

/** The options of every action. */
export interface Order {
  /** Runs it only once those have succeeded. */
  after?: readonly (Step | undefined)[];
  /** Keeps its outcome for the key's next reconcile. */
  id?: string;
}

/** The options of every request. */
export interface Options extends Order {
  subresource?: string;
  /** For an apply: takes over fields that another manager holds. */
  force?: boolean;
  /** Fails unless the object is still as in the snapshot. */
  ifUnchanged?: boolean;
  /** Status codes and reasons of refusals that count as success. */
  tolerate?: readonly (number | string)[];
  gracePeriodSeconds?: number;
  propagationPolicy?: "Background" | "Foreground" | "Orphan";
  onSuccess?: Notice;
  onFailure?: Notice;
  /** Runs the key again as soon as this has succeeded or been tolerated, so that it can read the answer. */
  wake?: boolean;
}

/** The options of every extension. They mean the same as in {@link Options}. */
export interface ExtensionOptions extends Order {
  tolerate?: readonly (number | string)[];
  onSuccess?: Notice;
  onFailure?: Notice;
  wake?: boolean;
}

/** The options that are set, or `undefined` if none is. */
export function wireOptions(options: Options, expected: readonly (number | string)[] = []): object | undefined {
  const { force, ifUnchanged, tolerate = [], wake, ...rest } = options;
  const tolerated = [...expected, ...tolerate];
  const members = {
    force: force || undefined,
    ifUnchanged: ifUnchanged || undefined,
    tolerate: tolerated.length > 0 ? tolerated : undefined,
    ...rest,
    wake: wake || undefined,
  };
  return Object.values(members).some((member) => member !== undefined) ? members : undefined;
}
