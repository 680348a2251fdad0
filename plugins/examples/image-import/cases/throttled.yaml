apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a refusal changes no history, and is retried
objects:
- apiVersion: example.com/v1
  kind: ImageImport
  metadata: {namespace: shop, name: web, generation: 1}
  spec: {repository: registry.example.com/shop/web, tags: [stable, next], intervalSeconds: 900}
  status:
    observedGeneration: 1
    lastImportTime: "2025-12-31T23:00:00Z"
    tags: [{tag: stable, history: [{digest: "sha256:old", since: "2025-06-01T00:00:00.000Z"}]}]
outcomes:
- {index: 0, id: stable, state: succeeded, object: {status: 200, headers: {docker-content-digest: "sha256:new"}}}
- {index: 1, id: next, state: succeeded, object: {status: 429}}
expect:
  actions:
  - merge-patch:
      apiVersion: example.com/v1
      kind: ImageImport
      namespace: shop
      name: web
    subresource: status
    body:
      status:
        conditions:
        - type: Ready
          status: "False"
          reason: ImportFailed
          message: the registry answered 429 for next, and gave no digest
          lastTransitionTime: "2026-01-01T00:00:00Z"
  retry: the registry answered 429 for next, and gave no digest
