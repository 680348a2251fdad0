apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Pod is pinned to each Node whose taints allow it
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
  - {apiVersion: v1, kind: Node, metadata: {name: b}, spec: {taints: [{key: reserved, effect: NoSchedule}]}}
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
expect:
  actions:
  - create:
      apiVersion: v1
      kind: Pod
      namespace: default
    body:
      metadata:
        generateName: agent-
        ownerReferences:
        - apiVersion: apps/v1
          kind: DaemonSet
          name: agent
          uid: agent-uid
          controller: true
          blockOwnerDeletion: true
        labels:
          app: agent
          controller-revision-hash: new
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchFields:
                - key: metadata.name
                  operator: In
                  values:
                  - a
        containers:
        - image: agent
          name: main
        tolerations:
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
        - effect: NoSchedule
          key: node.kubernetes.io/disk-pressure
          operator: Exists
        - effect: NoSchedule
          key: node.kubernetes.io/memory-pressure
          operator: Exists
        - effect: NoSchedule
          key: node.kubernetes.io/pid-pressure
          operator: Exists
        - effect: NoSchedule
          key: node.kubernetes.io/unschedulable
          operator: Exists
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
