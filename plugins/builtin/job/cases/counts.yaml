apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a finished Pod is replaced first; counting it is left to the next run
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
      name: done
      namespace: default
      uid: done-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: web, uid: web-uid, controller: true}]
      finalizers: [batch.kubernetes.io/job-tracking]
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Succeeded
      podIP: 10.0.0.1
      podIPs: [{ip: 10.0.0.1}]
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-12-31T23:59:58Z"}]
expect:
  actions:
  - create:
      apiVersion: v1
      kind: Pod
      namespace: default
    body:
      metadata:
        generateName: web-
        ownerReferences:
        - apiVersion: batch/v1
          kind: Job
          name: web
          uid: web-uid
          controller: true
          blockOwnerDeletion: true
        labels:
          app: web
        finalizers:
        - batch.kubernetes.io/job-tracking
      spec:
        containers:
        - name: main
          image: nginx
        futureField: kept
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
  requeueAfterMs: 1000
