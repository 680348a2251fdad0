apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the first answer is kept while the second is asked for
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
expect:
  actions:
  - extension: http
    argument:
      method: HEAD
      url: https://registry.example.com/v2/shop/web/manifests/next
      headers:
        accept: >-
          application/vnd.oci.image.index.v1+json,
          application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.list.v2+json,
          application/vnd.docker.distribution.manifest.v2+json
      anyStatus: true
    id: next#2bd42b27
  - extension: continue
    argument:
      keep:
      - stable
