apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Greeting that is being deleted is left to the garbage collector
objects:
  - apiVersion: example.com/v1
    kind: Greeting
    metadata: {namespace: default, name: world, uid: greeting-1, deletionTimestamp: "2025-01-01T00:00:00Z"}
    spec: {who: World}
expect:
  actions: []
