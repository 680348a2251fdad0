apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new template gets a ReplicaSet as large as the surge allows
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
      replicas: 4
      template:
        metadata: {labels: {app: web, pod-template-hash: old}}
        spec: {containers: [{name: main, image: "nginx:1"}], futureField: kept}
    status: {replicas: 4, readyReplicas: 4, availableReplicas: 4}
expect:
  actions:
  - create:
      apiVersion: apps/v1
      kind: ReplicaSet
      namespace: default
      name: web-sx9crkwbgf
    body:
      metadata:
        annotations:
          deployment.kubernetes.io/desired-replicas: "4"
          deployment.kubernetes.io/max-replicas: "5"
          deployment.kubernetes.io/revision: "2"
        labels:
          app: web
          pod-template-hash: sx9crkwbgf
        ownerReferences:
        - apiVersion: apps/v1
          blockOwnerDeletion: true
          controller: true
          kind: Deployment
          name: web
          uid: web-uid
      spec:
        minReadySeconds: 0
        replicas: 1
        selector:
          matchLabels:
            app: web
            pod-template-hash: sx9crkwbgf
        template:
          metadata:
            labels:
              app: web
              pod-template-hash: sx9crkwbgf
          spec:
            containers:
            - image: nginx:2
              name: main
            futureField: kept
    options:
      onSuccess:
        reason: ScalingReplicaSet
        message: Scaled up replica set web-sx9crkwbgf from 0 to 1
      onFailure:
        reason: ReplicaSetCreateError
        message: "Failed to create new replica set \"web-sx9crkwbgf\": {error}"
    id: create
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
          message: ReplicaSet "web-sx9crkwbgf" is progressing.
          reason: ReplicaSetUpdated
          status: "True"
          type: Progressing
        observedGeneration: 2
        readyReplicas: 4
        replicas: 4
        unavailableReplicas: 1
    after:
    - 0
  requeueAfterMs: 600000
