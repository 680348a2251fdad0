apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a failed Pod is replaced only after the back-off
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      completions: 2
      parallelism: 1
      backoffLimit: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
    status: {startTime: "2025-12-31T23:00:00Z", active: 1, ready: 1, terminating: 0, uncountedTerminatedPods: {}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: failed
      namespace: default
      uid: failed-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: web, uid: web-uid, controller: true}]
      finalizers: [batch.kubernetes.io/job-tracking]
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Failed
      podIP: 10.0.0.1
      podIPs: [{ip: 10.0.0.1}]
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-12-31T23:59:58Z"}]
expect:
  actions:
  - merge-patch:
      apiVersion: batch/v1
      kind: Job
      namespace: default
      name: web
    subresource: status
    body:
      status:
        active: 0
        ready: 0
        uncountedTerminatedPods:
          failed:
          - failed-uid
  - remember: "{\"backoff\":{\"failures\":1,\"latest_ms\":1767225598000},\"unlisted\":[],\"pace\":{\"written_ms\":1767225600000,\"spent_until_ms\":1767225600000},\"started\":null}"
    after:
    - 0
  - strategic-patch:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: failed
    body:
      metadata:
        $deleteFromPrimitiveList/finalizers:
        - batch.kubernetes.io/job-tracking
    options:
      tolerate:
      - 404
    after:
    - 0
  requeueAfterMs: 8000
