apiVersion: trimtab.dev/v1alpha1
kind: Case
description: after the quarantine and a live check, the Pod is failed and deleted
controller: podgc-orphaned
memo: {node-a: 1767225560000}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid, generation: 1, labels: {app: web}}
    spec: {nodeName: node-a}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
expect:
  actions:
  - confirm:
      apiVersion: v1
      kind: Node
      name: node-a
  - strategic-patch:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: a
    subresource: status
    body:
      status:
        $setElementOrder/conditions:
        - type: Ready
        - type: DisruptionTarget
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          message: "PodGC: node no longer exists"
          observedGeneration: 1
          reason: DeletionByPodGC
          status: "True"
          type: DisruptionTarget
        observedGeneration: 1
        phase: Failed
    options:
      tolerate:
      - 404
    after:
    - 0
  - delete:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: a
    options:
      tolerate:
      - 404
      gracePeriodSeconds: 0
    after:
    - 0
