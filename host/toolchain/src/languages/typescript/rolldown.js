/** How the project is bundled. The host provides the modules of the WIT. */

export default {
  input: "target/typescript/entry.js",
  platform: "browser",
  external: [/^trimtab:/],
  output: { file: "target/typescript/bundle.js", format: "esm", codeSplitting: false },
  logLevel: "warn",
  onLog(level, log, report) {
    if (log.code !== "UNRESOLVED_IMPORT") return report(level, log);
    throw new Error(`cannot find ${log.exporter}; run \`npm install\`, and use no package that needs Node.js itself`);
  },
};
