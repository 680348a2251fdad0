apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Job goes once its TTL has passed
now: "2026-01-01T00:01:00Z"
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: pi, namespace: default, uid: pi-uid}
    spec: {ttlSecondsAfterFinished: 60}
    status:
      conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
expect:
  actions:
  - delete:
      apiVersion: batch/v1
      kind: Job
      namespace: default
      name: pi
    options:
      ifUnchanged: true
      tolerate:
      - 404
      propagationPolicy: Foreground
