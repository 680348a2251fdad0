apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a map selects the Pods, and status counts them
objects:
  - apiVersion: v1
    kind: ReplicationController
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      replicas: 1
      selector: {app: web}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: one
      namespace: default
      uid: one-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
      ownerReferences: [{apiVersion: v1, kind: ReplicationController, name: web, uid: web-uid, controller: true}]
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
      apiVersion: v1
      kind: ReplicationController
      namespace: default
      name: web
    subresource: status
    body:
      status:
        availableReplicas: 1
        fullyLabeledReplicas: 1
        observedGeneration: 1
        readyReplicas: 1
        replicas: 1
