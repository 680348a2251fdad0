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
