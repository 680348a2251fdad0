apiVersion: trimtab.dev/v1alpha1
kind: Case
description: half past two does not exist on the day that summer time begins
now: "2026-03-29T02:00:00Z"
objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: tick, namespace: default, uid: tick-uid, creationTimestamp: "2025-01-01T00:00:00Z"}
    spec:
      schedule: "30 2 * * *"
      timeZone: Europe/Berlin
      jobTemplate: {spec: {backoffLimit: 1}}
    status: {lastScheduleTime: "2026-03-28T01:30:00Z"}
expect:
  actions: []
  requeueAfterMs: 60000
