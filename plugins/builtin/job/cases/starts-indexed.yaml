apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the first Pod gets index 0 and the tracking finalizer
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      completions: 2
      parallelism: 1
      backoffLimit: 6
      selector: {matchLabels: {app: web}}
      completionMode: Indexed
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
expect:
  actions:
  - create:
      apiVersion: v1
      kind: Pod
      namespace: default
    body:
      metadata:
        generateName: web-0-
        ownerReferences:
        - apiVersion: batch/v1
          kind: Job
          name: web
          uid: web-uid
          controller: true
          blockOwnerDeletion: true
        labels:
          app: web
          batch.kubernetes.io/job-completion-index: "0"
        annotations:
          batch.kubernetes.io/job-completion-index: "0"
        finalizers:
        - batch.kubernetes.io/job-tracking
      spec:
        containers:
        - env:
          - name: JOB_COMPLETION_INDEX
            valueFrom:
              fieldRef:
                fieldPath: metadata.labels['batch.kubernetes.io/job-completion-index']
          image: nginx
          name: main
        futureField: kept
        hostname: web-0
    options:
      tolerate:
      - NamespaceTerminating
      onSuccess:
        reason: SuccessfulCreate
        message: "Created pod: {name}"
      onFailure:
        reason: FailedCreate
        message: "Error creating: {error}"
    id: scale
  - remember: "{\"backoff\":{\"failures\":0,\"latest_ms\":0},\"unlisted\":[],\"pace\":{\"written_ms\":0,\"spent_until_ms\":0},\"started\":\"2026-01-01T00:00:00Z\"}"
  requeueAfterMs: 1000
