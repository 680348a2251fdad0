apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an available new Pod lets an old one go, whoever hashed the template
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default, uid: web-uid, generation: 2}
    spec:
      replicas: 4
      progressDeadlineSeconds: 600
      strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: "nginx:2"}], futureField: kept}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-old
      namespace: default
      uid: web-old-uid
      labels: {app: web, pod-template-hash: old}
      annotations: {deployment.kubernetes.io/revision: "1"}
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web-uid, controller: true}]
    spec:
      replicas: 3
      template:
        metadata: {labels: {app: web, pod-template-hash: old}}
        spec: {containers: [{name: main, image: "nginx:1"}], futureField: kept}
    status: {replicas: 3, readyReplicas: 3, availableReplicas: 3}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-new
      namespace: default
      uid: web-new-uid
      labels: {app: web, pod-template-hash: new}
      annotations: {deployment.kubernetes.io/revision: "2"}
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web-uid, controller: true}]
    spec:
      replicas: 2
      template:
        metadata: {labels: {app: web, pod-template-hash: new}}
        spec: {containers: [{name: main, image: "nginx:2"}], futureField: kept}
    status: {replicas: 2, readyReplicas: 1, availableReplicas: 1}
expect:
  actions:
  - merge-patch:
      apiVersion: apps/v1
      kind: ReplicaSet
      namespace: default
      name: web-old
    body:
      metadata:
        annotations:
          deployment.kubernetes.io/desired-replicas: "4"
          deployment.kubernetes.io/max-replicas: "5"
      spec:
        replicas: 2
    options:
      ifUnchanged: true
      onSuccess:
        reason: ScalingReplicaSet
        message: Scaled down replica set web-old from 3 to 2
  - merge-patch:
      apiVersion: apps/v1
      kind: Deployment
      namespace: default
      name: web
    subresource: status
    body:
      metadata:
        annotations:
          deployment.kubernetes.io/revision: "2"
      status:
        availableReplicas: 4
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          lastUpdateTime: "2026-01-01T00:00:00Z"
          message: Deployment has minimum availability.
          reason: MinimumReplicasAvailable
          status: "True"
          type: Available
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          lastUpdateTime: "2026-01-01T00:00:00Z"
          message: ReplicaSet "web-new" is progressing.
          reason: ReplicaSetUpdated
          status: "True"
          type: Progressing
        observedGeneration: 2
        readyReplicas: 4
        replicas: 5
        updatedReplicas: 2
    after:
    - 0
  requeueAfterMs: 600000
