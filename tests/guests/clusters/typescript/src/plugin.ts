/** Copies each ConfigMap into every member cluster that is ready and has none of that name. */

import { Cluster, inCluster, type KubeObject, kind, Manifest, plugin, ref } from "./trimtab/index.js";

const ConfigMap = kind<KubeObject & { data: object }>("v1", "ConfigMap", ["data"]);

export const { describe, reconcile } = plugin({
  describe: () =>
    new Manifest("copier", "1.0.0").controller("copier", ConfigMap).reads(Cluster).applies(inCluster(ConfigMap, "*")),

  reconcile(snapshot, plan) {
    const original = snapshot.target(ConfigMap);
    if (!original) return;
    const { namespace, name } = original.metadata;
    for (const cluster of snapshot.select(Cluster, undefined)) {
      const there = inCluster(ConfigMap, cluster.metadata.name);
      if (cluster.ready && !snapshot.get(there, namespace, name)) {
        plan.apply(ref(there, namespace, name), { data: original.data });
      }
    }
  },
});
