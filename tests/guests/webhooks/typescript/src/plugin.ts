/** A plugin with each type of webhook, and no controller. */

import { kind, Manifest, pluginWithWebhooks } from "./trimtab/index.js";

const Widget = kind("example.com/v1", "Widget");

export const { describe, reconcile, webhook } = pluginWithWebhooks({
  describe: () =>
    new Manifest("guard", "1.0.0")
      .webhook("check", "validating", Widget, { operations: ["DELETE"] })
      .webhook("stamp", "mutating", Widget)
      .webhook("convert", "conversion", Widget),

  reconcile() {},

  admit(request) {
    if (request.webhook === "stamp") {
      Object.assign(request.object ?? {}, { by: request.userInfo.username });
      request.warn("stamped");
    } else if (request.oldObject && "spec" in request.oldObject) {
      request.deny("it has a spec");
    }
  },

  convert(object) {
    Object.assign(object, { data: Reflect.get(object, "spec"), spec: undefined });
  },
});
