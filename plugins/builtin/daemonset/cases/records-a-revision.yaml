apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new template is recorded before any Pod is made from it
objects:
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent, namespace: default, uid: agent-uid, generation: 1}
    spec:
      selector: {matchLabels: {app: agent}}
      template:
        metadata: {labels: {app: agent}}
        spec: {containers: [{name: main, image: agent}]}
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
expect:
  actions:
  - create:
      apiVersion: apps/v1
      kind: ControllerRevision
      namespace: default
      name: agent-t2wr722pgl
    body:
      data:
        spec:
          template:
            $patch: replace
            metadata:
              labels:
                app: agent
            spec:
              containers:
              - image: agent
                name: main
      metadata:
        annotations: {}
        labels:
          app: agent
          controller-revision-hash: t2wr722pgl
        ownerReferences:
        - apiVersion: apps/v1
          blockOwnerDeletion: true
          controller: true
          kind: DaemonSet
          name: agent
          uid: agent-uid
      revision: 1
    options:
      tolerate:
      - NamespaceTerminating
