apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an object that has yet to expire gets a timer
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: old, namespace: default, annotations: {example.com/expires: "2026-01-01T00:01:00Z"}}
expect:
  requeueAfterMs: 60000
