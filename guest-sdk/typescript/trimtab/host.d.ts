declare module "trimtab:plugin/snapshot@0.1.0" {
  const source: import("./wire.js").Source;
  export default source;
}

declare module "trimtab:plugin/log@0.1.0" {
  export function log(level: "debug" | "info" | "warn" | "error", message: string): void;
}
