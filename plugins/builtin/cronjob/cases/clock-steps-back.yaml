apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a time that has run does not run again
now: "2026-01-07T11:00:30Z"
objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: tick, namespace: default, uid: tick-uid, creationTimestamp: "2025-01-01T00:00:00Z"}
    spec:
      schedule: "0 * * * *"
      jobTemplate: {spec: {backoffLimit: 1}}
    status: {lastScheduleTime: "2026-01-07T12:00:00Z"}
expect:
  actions: []
  requeueAfterMs: 60000
