apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a ConfigMap is deleted the moment that its time is up
now: "2025-01-01T00:01:00Z"
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      namespace: default
      name: scratch
      creationTimestamp: "2025-01-01T00:00:00Z"
      labels: {example.com/ttl-seconds: "60"}
expect:
  actions:
    - delete: {apiVersion: v1, kind: ConfigMap, namespace: default, name: scratch}
      options: {ifUnchanged: true, tolerate: [404]}
