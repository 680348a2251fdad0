apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Pod of an earlier revision makes room for its successor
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
  - apiVersion: apps/v1
    kind: ControllerRevision
    metadata:
      name: agent-new
      namespace: default
      labels: {app: agent, controller-revision-hash: new}
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent-uid, controller: true}]
    revision: 2
    data:
      spec:
        template:
          $patch: replace
          metadata: {labels: {app: agent}}
          spec: {containers: [{name: main, image: agent}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: agent-x7k2p
      namespace: default
      labels: {app: agent, controller-revision-hash: old}
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent-uid, controller: true}]
    spec: {nodeName: a}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
expect:
  actions:
  - delete:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: agent-x7k2p
    options:
      tolerate:
      - 404
      onSuccess:
        reason: SuccessfulDelete
        message: "Deleted pod: {name}"
      onFailure:
        reason: FailedDelete
        message: "Error deleting: {error}"
    id: scale
  requeueAfterMs: 1000
