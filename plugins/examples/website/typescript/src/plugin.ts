/**
 * An example operator. Each Website gets a Deployment that serves a ConfigMap's files, a token that is generated once
 * and, if it is exposed, a Service and an entry in its namespace's directory.
 */

import * as children from "./children.js";
import { ConfigMap, Deployment, Secret, Service, Website } from "./kinds.js";
import type { Condition, Plan, Snapshot, Step } from "./trimtab/index.js";
import { isControlledBy, isDeleting, Manifest, plugin, ref, withCondition } from "./trimtab/index.js";

/** The ConfigMap that lists a namespace's exposed sites. They share it, so no garbage collector removes an entry. */
const DIRECTORY = "websites";
/** Holds a Website until its entry is gone. */
const FINALIZER = "example.com/directory";

export const { describe, reconcile } = plugin({
  describe() {
    return new Manifest("website", "1.0.0")
      .controller("website", Website)
      .writesStatus(Website)
      .finalizes(Website)
      .applies(Deployment)
      .applies(Service)
      .may(Service, ["delete"])
      .applies(ConfigMap)
      .reads(Secret)
      .may(Secret, ["create"]);
  },

  reconcile(snapshot, plan) {
    const site = snapshot.target(Website);
    if (!site) return;
    if (isDeleting(site)) {
      plan.removeFinalizer(site, FINALIZER, { after: [unlist(site, snapshot, plan)] });
      return;
    }

    const held = plan.addFinalizer(site, FINALIZER);
    let ready = serve(site, held, snapshot, plan);
    if (!site.spec.expose) withdraw(site, snapshot, plan);
    const failure = plan.checkWrites(snapshot);
    if (failure !== undefined) ready = notReady("WriteFailed", failure);

    const conditions = withCondition(site.status?.conditions, ready, snapshot.now);
    plan.setStatus(site, { observedGeneration: site.metadata.generation, conditions });
  },
});

/**
 * Plans the children that are wanted, and returns the Ready condition. What stands in the way has been read, so the
 * site runs again when that changes.
 */
function serve(site: Website, held: Step | undefined, snapshot: Snapshot, plan: Plan): Condition {
  const { namespace, name } = site.metadata;

  const deployment = snapshot.get(Deployment, namespace, name);
  if (deployment && !isControlledBy(deployment, site)) {
    return notReady("NameTaken", `Deployment ${name} belongs to something else`);
  }
  const service = site.spec.expose && snapshot.get(Service, namespace, name);
  if (service && !isControlledBy(service, site)) {
    return notReady("NameTaken", `Service ${name} belongs to something else`);
  }
  const content = snapshot.get(ConfigMap, namespace, site.spec.content);
  if (!content) return notReady("ContentMissing", `ConfigMap ${site.spec.content} does not exist`);

  const secret = children.secretName(site);
  if (!snapshot.get(Secret, namespace, secret)) {
    // Unlike an apply, a create cannot overwrite a token.
    plan.createChild(Secret, site, secret, children.secret(snapshot.randomBytes(16)));
  }
  const digest = children.checksum(content);
  plan.applyChild(Deployment, site, name, children.deployment(site, digest));
  if (site.spec.expose) {
    plan.applyChild(Service, site, name, children.service(site));
    // Each key has its own field manager, so this leaves the other sites' entries alone.
    const data = { [name]: `http://${name}.${namespace}.svc` };
    plan.apply(ref(ConfigMap, namespace, DIRECTORY), { data }, { force: true, after: [held] });
  }

  if (deployment && hasRolledOut(deployment, site, digest)) {
    return { type: "Ready", status: "True", reason: "Available", message: "Every replica serves the current content" };
  }
  return notReady("Progressing", `Deployment ${name} is rolling out`);
}

function notReady(reason: string, message: string): Condition {
  return { type: "Ready", status: "False", reason, message };
}

function hasRolledOut({ metadata, status = {} }: Deployment, site: Website, digest: string): boolean {
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  return (
    metadata.annotations?.[children.REVISION] === children.revision(site, digest) &&
    status.observedGeneration === metadata.generation &&
    counts.every((count = 0) => count === site.spec.replicas)
  );
}

/** Prunes what only an exposed site has. */
function withdraw(site: Website, snapshot: Snapshot, plan: Plan): void {
  for (const service of snapshot.children(Service, site)) {
    if (!isDeleting(service)) plan.delete(service);
  }
  unlist(site, snapshot, plan);
}

/** Removes the site's entry from the directory, if it has one. */
function unlist(site: Website, snapshot: Snapshot, plan: Plan): Step | undefined {
  const { namespace, name } = site.metadata;
  const directory = snapshot.get(ConfigMap, namespace, DIRECTORY);
  if (!directory || !Object.hasOwn(directory.data ?? {}, name)) return undefined;
  return plan.mergePatch(directory, { data: { [name]: null } });
}
