apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an expired object of any kind is deleted
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: old, namespace: default, annotations: {example.com/expires: "2025-12-31T00:00:00Z"}}
expect:
  actions:
    - delete: {apiVersion: example.com/v1, kind: Widget, namespace: default, name: old}
      options: {ifUnchanged: true, tolerate: [404]}
