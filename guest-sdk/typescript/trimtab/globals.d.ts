/** What `trimtab build` provides besides the language's own library. */

/** Writes UTF-8. */
declare class TextEncoder {
  readonly encoding: string;
  encode(text?: string): Uint8Array<ArrayBuffer>;
}

/** Reads UTF-8, and no other encoding. */
declare class TextDecoder {
  constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: string;
  decode(bytes?: ArrayBufferView | ArrayBuffer): string;
}

declare function atob(base64: string): string;
declare function btoa(binary: string): string;

/** Lines for the host's log. Those of top-level code are dropped. */
declare var console: Record<"debug" | "error" | "info" | "log" | "trace" | "warn", (...values: unknown[]) => void>;
