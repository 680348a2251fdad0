apiVersion: trimtab.dev/v1alpha1
kind: Case
description: after an outage, the latest missed time of an uneven schedule runs
now: "2026-01-07T12:00:00Z"
objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: tick, namespace: default, uid: tick-uid, creationTimestamp: "2025-01-01T00:00:00Z"}
    spec:
      schedule: "0,1 6 * * *"
      jobTemplate: {spec: {backoffLimit: 1}}
    status: {lastScheduleTime: "2026-01-04T06:01:00Z"}
expect:
  actions:
  - create:
      apiVersion: batch/v1
      kind: Job
      namespace: default
      name: tick-29462761
    body:
      metadata:
        annotations:
          batch.kubernetes.io/cronjob-scheduled-timestamp: "2026-01-07T06:01:00Z"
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
  - remember: "{\"scheduled\":\"2026-01-07T06:01:00Z\",\"reports\":[]}"
    after:
    - 0
  requeueAfterMs: 60000
