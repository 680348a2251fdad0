/** The APIs of browsers that ordinary packages expect, and that QuickJS lacks. */

import { log } from "trimtab:plugin/log@0.1.0";

let hasHost = false;

/** Top-level code has run, so whatever follows is a call by a host. */
export function finishBuild() {
  hasHost = true;
}

function shown(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return String(value);
  }
}

const levels = { debug: "debug", trace: "debug", log: "info", info: "info", warn: "warn", error: "error" };
globalThis.console = {};
for (const [method, level] of Object.entries(levels)) {
  console[method] = (...values) => {
    if (hasHost) log(level, values.map(shown).join(" ").toWellFormed());
  };
}

globalThis.TextEncoder = class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return Uint8Array.fromBase64(btoa(unescape(encodeURIComponent(String(text).toWellFormed()))));
  }
};

// A whole character, or else as much of one as is there, which stands for one U+FFFD.
const STARTS =
  "\\xe0[\\xa0-\\xbf]|[\\xe1-\\xec\\xee\\xef]_|\\xed[\\x80-\\x9f]|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3]_|\\xf4[\\x80-\\x8f])_";
const SEQUENCE = new RegExp(
  `((?:[\\xc2-\\xdf]|${STARTS})_)|${STARTS}?|[\\x80-\\xff]`.replaceAll("_", "[\\x80-\\xbf]"),
  "g",
);

globalThis.TextDecoder = class TextDecoder {
  encoding = "utf-8";

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`a plugin can decode only UTF-8, and not ${label}`);
    Object.assign(this, { fatal, ignoreBOM });
  }

  decode(input = new Uint8Array(), { stream = false } = {}) {
    if (stream) throw new TypeError("a plugin cannot decode a stream; join the bytes first");
    const bytes = new Uint8Array(input.buffer ?? input, input.byteOffset, input.byteLength);
    const text = atob(bytes.toBase64()).replace(SEQUENCE, (_, whole) => {
      if (!whole && this.fatal) throw new TypeError("the bytes are not valid UTF-8");
      return whole ? decodeURIComponent(escape(whole)) : "\ufffd";
    });
    return this.ignoreBOM ? text : text.replace(/^\ufeff/, "");
  }
};
