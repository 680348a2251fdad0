apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the size moves into storage
webhook: convert
request: {desiredAPIVersion: example.com/v1}
objects:
- {apiVersion: example.com/v1alpha1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {size: 5Gi}}
expect:
  objects:
  - apiVersion: example.com/v1
    kind: Database
    metadata:
      namespace: shop
      name: orders
      uid: u1
      generation: 2
    spec:
      storage:
        size: 5Gi
