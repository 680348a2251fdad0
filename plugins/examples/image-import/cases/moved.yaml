apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new digest goes before the old one, and a missing tag is reported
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
- {index: 1, id: next, state: succeeded, object: {status: 404}}
expect:
  actions:
  - event: Imported
    message: stable is now sha256:new
  - extension: metric
    argument:
      name: new_digests_total
      value: 1
      labels: {}
  - merge-patch:
      apiVersion: example.com/v1
      kind: ImageImport
      namespace: shop
      name: web
    subresource: status
    body:
      status:
        lastImportTime: "2026-01-01T00:00:00.000Z"
        tags:
        - tag: stable
          history:
          - digest: sha256:new
            since: "2026-01-01T00:00:00.000Z"
          - digest: sha256:old
            since: "2025-06-01T00:00:00.000Z"
        - tag: next
          history: []
        conditions:
        - type: Ready
          status: "False"
          reason: TagNotFound
          message: The registry has no tag next
          lastTransitionTime: "2026-01-01T00:00:00Z"
  requeueAfterMs: 900000
