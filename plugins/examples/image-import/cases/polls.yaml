apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the registry is asked once in each interval, and an outage is outlasted
objects:
- apiVersion: example.com/v1
  kind: ImageImport
  metadata: {namespace: shop, name: web}
  spec: {repository: registry.example.com/shop/web, tags: [stable], intervalSeconds: 900}
steps:
- answer: {call: HEAD https://registry.example.com/v2/, headers: {Docker-Content-Digest: "sha256:old"}}
- settle
- advance: 10m
- settle
- expect:
    events: [Imported]
    calls: [HEAD https://registry.example.com/v2/shop/web/manifests/stable]
- answer: {call: HEAD https://registry.example.com/v2/, status: 503}
- advance: 5m
- settle
- expect:
    objects:
    - apiVersion: example.com/v1
      kind: ImageImport
      metadata: {namespace: shop, name: web}
      status: {conditions: [{reason: ImportFailed}]}
- answer: {call: HEAD https://registry.example.com/v2/, headers: {Docker-Content-Digest: "sha256:new"}}
- advance: 1m
- settle
- expect:
    objects:
    - apiVersion: example.com/v1
      kind: ImageImport
      metadata: {namespace: shop, name: web}
      status:
        conditions: [{reason: Imported}]
        tags: [{history: [{digest: "sha256:new", since: "2026-01-01T00:16:00.000Z"}, {digest: "sha256:old"}]}]
