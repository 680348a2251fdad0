apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a missing Pod is made from the whole template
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
        - apiVersion: apps/v1
          kind: ReplicaSet
          name: web
          uid: web-uid
          controller: true
          blockOwnerDeletion: true
        labels:
          app: web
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
