apiVersion: trimtab.dev/v1alpha1
kind: Case
description: what is left out gets its default
webhook: default
objects:
- {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {}}
expect:
  allowed: true
  patch:
  - op: add
    path: /spec/version
    value: "3.4"
  - op: add
    path: /spec/storage
    value:
      size: 1Gi
