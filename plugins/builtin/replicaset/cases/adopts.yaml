apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a matching orphan is adopted after a live check of the owner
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
      name: stray
      namespace: default
      uid: stray-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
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
  - confirm:
      apiVersion: apps/v1
      kind: ReplicaSet
      namespace: default
      name: web
    uid: web-uid
  - strategic-patch:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: stray
    body:
      metadata:
        ownerReferences:
        - apiVersion: apps/v1
          blockOwnerDeletion: true
          controller: true
          kind: ReplicaSet
          name: web
          uid: web-uid
    options:
      tolerate:
      - 404
    after:
    - 0
