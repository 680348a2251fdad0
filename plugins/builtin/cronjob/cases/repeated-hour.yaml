apiVersion: trimtab.dev/v1alpha1
kind: Case
description: half past two comes twice on the day that summer time ends
now: "2026-10-25T01:30:00Z"
objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: tick, namespace: default, uid: tick-uid, creationTimestamp: "2025-01-01T00:00:00Z"}
    spec:
      schedule: "30 2 * * *"
      timeZone: Europe/Berlin
      jobTemplate: {spec: {backoffLimit: 1}}
    status: {lastScheduleTime: "2026-10-25T00:30:00Z"}
expect:
  actions:
  - create:
      apiVersion: batch/v1
      kind: Job
      namespace: default
      name: tick-29881530
    body:
      metadata:
        annotations:
          batch.kubernetes.io/cronjob-scheduled-timestamp: "2026-10-25T02:30:00+01:00"
        labels: null
        ownerReferences:
        - apiVersion: batch/v1
          blockOwnerDeletion: true
          controller: true
          kind: CronJob
          name: tick
          uid: tick-uid
      spec:
        backoffLimit: 1
    options:
      tolerate:
      - NamespaceTerminating
      onSuccess:
        reason: SuccessfulCreate
        message: Created job {name}
      onFailure:
        reason: FailedCreate
        message: "Error creating job: {error}"
  - remember: "{\"scheduled\":\"2026-10-25T01:30:00Z\",\"reports\":[]}"
    after:
    - 0
  requeueAfterMs: 60000
