apiVersion: trimtab.dev/v1alpha1
kind: Case
description: Recreate empties the old ReplicaSet before it makes a new one
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default, uid: web-uid, generation: 2}
    spec:
      replicas: 4
      progressDeadlineSeconds: 600
      strategy: {type: Recreate}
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
