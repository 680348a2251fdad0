apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a preemption that never came is withdrawn
controller: disruption-stale-targets
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid, generation: 1, labels: {app: web}}
    spec: {nodeName: node-a}
    status:
      phase: Running
      conditions:
        - {type: DisruptionTarget, status: "True", reason: PreemptionByScheduler, lastTransitionTime: "2025-12-31T23:00:00Z"}
expect:
  actions:
  - strategic-patch:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: a
    subresource: status
    body:
      status:
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          message: ""
          observedGeneration: 1
          reason: ""
          status: "False"
          type: DisruptionTarget
    options:
      tolerate:
      - 404
