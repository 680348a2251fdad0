/** The values that every SDK must agree on, and kinds whose types follow from their fields. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { contentHash } from "../trimtab/hash.js";
import { Manifest } from "../trimtab/manifest.js";
import type { Kind } from "../trimtab/objects.js";
import { parseQuantity } from "../trimtab/quantity.js";
import { label } from "../trimtab/query.js";
import { parseSelector, selectorText } from "../trimtab/selector-text.js";
import { customResource, pick } from "../trimtab/typed.js";

const vectors = JSON.parse(readFileSync("guest-sdk/vectors.json", "utf8"));

test("hashes", () => {
  for (const [value, expected] of vectors.hashes) assert.equal(contentHash(value), expected);
});

test("selectors", () => {
  for (const [text, expected] of vectors.selectors) assert.equal(selectorText(parseSelector(text)), expected);
  for (const text of vectors.badSelectors) assert.throws(() => parseSelector(text), SyntaxError, text);
  assert.throws(() => selectorText([label("a").oneOf("b,c=d")]), RangeError);
});

test("quantities", () => {
  for (const [text, ...expected] of vectors.quantities) {
    assert.deepEqual([parseQuantity(text).units, parseQuantity(text).millis].map(Number), expected, text);
  }
  for (const text of vectors.badQuantities) assert.throws(() => parseQuantity(text), RangeError, text);
});

type Of<K> = K extends Kind<infer T> ? T : never;

test("a picked kind has the fields that its paths name", () => {
  type Whole = { spec?: { nodeName?: string; containers: { name: string; image?: string }[] } };
  const Pod = pick<Whole>()("v1", "Pod", ["spec.containers.image"]);
  assert.deepEqual(Pod.fields, ["spec.containers.image"]);
  // @ts-expect-error: there is no such field.
  pick<Whole>()("v1", "Pod", ["spec.containers.imag"]);
  // @ts-expect-error: no path names the second.
  (pod: Of<typeof Pod>) => [pod.spec?.containers[0]?.image, pod.spec?.nodeName];
  (pod: Of<typeof Pod>): string | undefined => pod.spec?.containers[0]?.image;
});

test("a custom resource has the type, the fields and the definition of its schema", () => {
  const Site = customResource("example.com/v1", "Site", {
    required: ["spec"],
    properties: {
      spec: { type: "object", properties: { size: { type: "integer", default: 1 }, host: { type: "string" } } },
    },
  });
  (site: Of<typeof Site>): number => site.spec.size;
  // @ts-expect-error: it is optional.
  (site: Of<typeof Site>): string => site.spec.host;
  const { reads, defines } = JSON.parse(JSON.stringify(new Manifest("sites", "1").defines(Site).reads(Site)));
  assert.deepEqual([reads[0].fields, defines[0].kind, defines[0].schema.type], [["spec"], "Site", "object"]);
});
