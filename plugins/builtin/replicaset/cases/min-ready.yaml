apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a timer is set for when a ready Pod becomes available
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      minReadySeconds: 10
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: fresh
      namespace: default
      uid: fresh-uid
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
expect:
  actions:
  - merge-patch:
      apiVersion: apps/v1
      kind: ReplicaSet
      namespace: default
      name: web
    subresource: status
    body:
      status:
        fullyLabeledReplicas: 1
        observedGeneration: 1
        readyReplicas: 1
        replicas: 1
  requeueAfterMs: 8000
