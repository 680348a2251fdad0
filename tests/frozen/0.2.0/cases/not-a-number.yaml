apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a label that is no number deletes nothing
now: "2025-01-01T00:01:00Z"
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      namespace: default
      name: scratch
      creationTimestamp: "2025-01-01T00:00:00Z"
      labels: {example.com/ttl-seconds: 1h}
expect:
  actions: []
  terminal: the label example.com/ttl-seconds must be a whole number of at most 12 digits
