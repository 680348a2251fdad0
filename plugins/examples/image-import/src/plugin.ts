/**
 * An example that polls a service. It resolves each ImageImport's tags to digests on a schedule, and keeps their
 * history. The grant's rule for each registry has the credentials and the rate.
 */

import type { Condition, KubeObject, Plan, Snapshot } from "./trimtab/index.js";
import { kind, Manifest, plugin, Retry, withCondition } from "./trimtab/index.js";

const HISTORY = 10;
const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
];

interface Config {
  /** The URLs of the registries that may be asked. */
  registries?: string[];
}

interface Tag {
  tag: string;
  /** The latest first. */
  history: { digest: string; since: string }[];
}

interface ImageImport extends KubeObject {
  spec: { repository: string; tags: string[]; intervalSeconds: number };
  status?: { observedGeneration?: number; lastImportTime?: string; tags?: Tag[]; conditions?: Condition[] };
}

const ImageImport = kind<ImageImport>("example.com/v1", "ImageImport", ["spec"]);

const registriesOf = (config: Config): string[] => config.registries ?? ["https://registry.example.com"];

export const { describe, reconcile } = plugin<Config>({
  settings: ["registries"],

  describe(config) {
    const manifest = new Manifest("image-import", "1.0.0")
      .controller("import", ImageImport, { retry: { initialMs: 250, maxMs: 300_000 } })
      .writesStatus(ImageImport)
      .counter("new_digests_total", "Times that a tag was found to have a new digest.");
    return registriesOf(config).reduce((all, url) => all.calls(`${url}/v2/`, ["HEAD"]), manifest);
  },

  reconcile(snapshot, plan) {
    const source = snapshot.target(ImageImport);
    if (!source) return;
    const { spec, status = {}, metadata } = source;
    const interval = spec.intervalSeconds * 1000;
    const wait = Date.parse(status.lastImportTime ?? "") + interval - snapshot.now.getTime();
    if (status.observedGeneration === metadata.generation && wait > 0) return plan.requeueAfter(wait);

    const report = (reason: string, message: string, more: object = {}): void => {
      const ready: Condition = { type: "Ready", status: reason === "Imported" ? "True" : "False", reason, message };
      plan.setStatus(source, { ...more, conditions: withCondition(status.conditions, ready, snapshot.now) });
    };
    const [host, ...path] = spec.repository.split("/");
    const registry = registriesOf(snapshot.config).find((url) => url.replace(/^https?:\/\//, "") === host);
    if (!registry) return report("UnknownRegistry", `${host} is not among the plugin's registries`);
    try {
      const url = `${registry}/v2/${path.map(encodeURIComponent).join("/")}/manifests/`;
      const digests = spec.tags.map((tag) => resolve(url, tag, snapshot, plan));
      const tags = spec.tags.map((tag, at) => follow(source, tag, digests[at], snapshot.now, plan));
      const imported = { observedGeneration: metadata.generation, lastImportTime: snapshot.now, tags };
      const missing = spec.tags.filter((_, at) => !digests[at]);
      if (missing.length > 0) report("TagNotFound", `The registry has no tag ${missing.join(", ")}`, imported);
      else report("Imported", "Every tag is resolved", imported);
      plan.requeueAfter(interval);
    } catch (error) {
      if (!(error instanceof Retry)) throw error;
      report("ImportFailed", error.message);
      plan.retry(error.message);
    }
  },
});

/** The tag's digest, if the registry has the tag. It does not count a HEAD as a pull. */
function resolve(manifests: string, tag: string, snapshot: Snapshot, plan: Plan): string | undefined {
  const [url, headers] = [manifests + encodeURIComponent(tag), { accept: MANIFEST_TYPES.join(", ") }];
  const answer = plan.call(snapshot, tag, { method: "HEAD", url, headers });
  const digest = answer.headers["docker-content-digest"];
  if (answer.status === 404) return undefined;
  if (!answer.ok || !digest) throw new Retry(`the registry answered ${answer.status} for ${tag}, and gave no digest`);
  return digest;
}

function follow(source: ImageImport, tag: string, digest: string | undefined, now: Date, plan: Plan): Tag {
  const history = source.status?.tags?.find((known) => known.tag === tag)?.history ?? [];
  if (!digest || history[0]?.digest === digest) return { tag, history };
  plan.event("Imported", `${tag} is now ${digest}`);
  plan.metric("new_digests_total", 1);
  return { tag, history: [{ digest, since: now.toISOString() }, ...history].slice(0, HISTORY) };
}
