/** Keeps a ConfigMap with a message for each Greeting. */

import { isDeleting, type KubeObject, kind, Manifest, plugin } from "./trimtab/index.js";

interface Greeting extends KubeObject {
  spec: { who: string };
}

// The plugin sees only the fields that are listed here, and only a change to those wakes it.
const Greeting = kind<Greeting>("example.com/v1", "Greeting", ["spec"]);
const ConfigMap = kind("v1", "ConfigMap", ["data"]);

export const { describe, reconcile } = plugin({
  describe() {
    return new Manifest("__name__", "0.1.0").controller("greeting", Greeting).applies(ConfigMap);
  },

  reconcile(snapshot, plan) {
    const greeting = snapshot.target(Greeting);
    // The garbage collector removes the ConfigMap with its owner.
    if (!greeting || isDeleting(greeting)) return;
    // Plan this every time: the host sends it only if something differs.
    const message = `Hello, ${greeting.spec.who}!`;
    plan.applyChild(ConfigMap, greeting, greeting.metadata.name, { data: { message } });
  },
});
