apiVersion: trimtab.dev/v1alpha1
kind: Case
description: it waits for the rest of its interval
objects:
- apiVersion: example.com/v1
  kind: ImageImport
  metadata: {namespace: shop, name: web, generation: 1}
  spec: {repository: registry.example.com/shop/web, tags: [stable, next], intervalSeconds: 900}
  status:
    observedGeneration: 1
    lastImportTime: "2025-12-31T23:55:00Z"
    tags: [{tag: stable, history: [{digest: "sha256:old", since: "2025-06-01T00:00:00.000Z"}]}]
expect:
  actions: []
  requeueAfterMs: 600000
