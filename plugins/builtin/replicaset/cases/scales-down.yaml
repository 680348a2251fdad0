apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the Pod that is not ready goes first
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ready
      namespace: default
      uid: ready-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web-uid, controller: true}]
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Running
      podIP: 10.0.0.1
      podIPs: [{ip: 10.0.0.1}]
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2025-12-31T23:59:58Z"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: unready
      namespace: default
      uid: unready-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web-uid, controller: true}]
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Running
      podIP: 10.0.0.1
      podIPs: [{ip: 10.0.0.1}]
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-12-31T23:59:58Z"}]
expect:
  actions:
  - delete:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: unready
    options:
      tolerate:
      - 404
      onSuccess:
        reason: SuccessfulDelete
        message: "Deleted pod: {name}"
      onFailure:
        reason: FailedDelete
        message: "Error deleting: {error}"
    id: scale
  requeueAfterMs: 1000
