/** Keeps a ConfigMap with a message for each Greeting. */

import { customResource, isDeleting, kind, Manifest, plugin } from "./trimtab/index.js";

// The plugin sees only the fields of the schema, or those that are listed, and only a change to those wakes it.
const Greeting = customResource("example.com/v1", "Greeting", {
  required: ["spec"],
  properties: {
    spec: { type: "object", required: ["who"], properties: { who: { type: "string", description: "Whom to greet." } } },
  },
});
const ConfigMap = kind("v1", "ConfigMap", ["data"]);

export const { describe, reconcile } = plugin({
  describe() {
    return new Manifest("__name__", "0.1.0").defines(Greeting).controller("greeting", Greeting).applies(ConfigMap);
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
