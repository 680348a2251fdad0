apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a ConfigMap that is being deleted needs nothing
now: "2025-01-01T00:01:00Z"
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      namespace: default
      name: scratch
      creationTimestamp: "2025-01-01T00:00:00Z"
      deletionTimestamp: "2025-01-01T00:00:01Z"
      labels: {example.com/ttl-seconds: "1"}
expect:
  actions: []
