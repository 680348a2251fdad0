/** What a Website's children should look like. */

import type { ConfigMap, Website } from "./kinds.js";

/** On the Deployment: which spec and which content it was made from. */
export const REVISION = "example.com/revision";

export function revision(site: Website, digest: string): string {
  return `${site.metadata.generation ?? 0}-${digest}`;
}

export function deployment(site: Website, digest: string): object {
  const container = {
    name: "web",
    image: site.spec.image,
    ports: [{ containerPort: 80 }],
    envFrom: [{ secretRef: { name: secretName(site) } }],
    volumeMounts: [{ name: "content", mountPath: "/usr/share/nginx/html" }],
  };
  return {
    metadata: { annotations: { [REVISION]: revision(site, digest) } },
    spec: {
      replicas: site.spec.replicas,
      selector: { matchLabels: labels(site) },
      template: {
        // New content changes the template, which replaces the Pods.
        metadata: { labels: labels(site), annotations: { "example.com/content": digest } },
        spec: { containers: [container], volumes: [{ name: "content", configMap: { name: site.spec.content } }] },
      },
    },
  };
}

export function service(site: Website): object {
  return { spec: { selector: labels(site), ports: [{ port: 80, targetPort: 80 }] } };
}

export function secretName(site: Website): string {
  return `${site.metadata.name}-token`;
}

export function secret(random: Uint8Array): object {
  return { stringData: { TOKEN: Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("") } };
}

function labels(site: Website): Record<string, string> {
  return { "example.com/website": site.metadata.name };
}

/** 32-bit FNV-1a of each key and value, in the order of the keys, with a zero byte after each. */
export function checksum({ data = {}, binaryData = {} }: ConfigMap): string {
  const files = [data, binaryData].flatMap((map) => Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)));
  // QuickJS has no TextEncoder; this gives one character for each byte of UTF-8.
  const bytes = unescape(encodeURIComponent(files.map(([name, text]) => `${name}\0${text}\0`).join("")));
  let state = 0x811c9dc5;
  for (let at = 0; at < bytes.length; at++) state = Math.imul(state ^ bytes.charCodeAt(at), 0x01000193);
  return (state >>> 0).toString(16).padStart(8, "0");
}
