apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a time beyond the longest timer sets that timer
now: "2025-01-01T00:01:00Z"
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      namespace: default
      name: scratch
      creationTimestamp: "2025-01-01T00:00:00Z"
      labels: {example.com/ttl-seconds: "999999999999"}
expect:
  actions: []
  requeueAfterMs: 4294967295
