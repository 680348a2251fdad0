apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new set gets its revision before any Pod
objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: default, uid: db-uid, generation: 1}
    spec:
      replicas: 2
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: none}]}}
expect:
  actions:
  - create:
      apiVersion: apps/v1
      kind: ControllerRevision
      namespace: default
      name: db-5c8f7bb94f
    body:
      data:
        spec:
          template:
            $patch: replace
            metadata:
              labels:
                app: db
            spec:
              containers:
              - image: none
                name: main
      metadata:
        annotations: {}
        labels:
          app: db
          controller.kubernetes.io/hash: 5c8f7bb94f
        ownerReferences:
        - apiVersion: apps/v1
          blockOwnerDeletion: true
          controller: true
          kind: StatefulSet
          name: db
          uid: db-uid
      revision: 1
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedCreateRevision
        message: "Error creating revision {name}: {error}"
