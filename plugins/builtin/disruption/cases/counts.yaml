apiVersion: trimtab.dev/v1alpha1
kind: Case
description: two healthy Pods over a minimum of one allow one disruption
objects:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1}
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid, generation: 1, labels: {app: web}}
    spec: {nodeName: node-a}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: b, namespace: default, uid: b-uid, generation: 1, labels: {app: web}}
    spec: {nodeName: node-a}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
expect:
  actions:
  - merge-patch:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      namespace: default
      name: web
    subresource: status
    body:
      status:
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          message: ""
          observedGeneration: 1
          reason: SufficientPods
          status: "True"
          type: DisruptionAllowed
        currentHealthy: 2
        desiredHealthy: 1
        disruptionsAllowed: 1
        expectedPods: 2
        observedGeneration: 1
  - remember: "{\"asked_with\":null,\"told\":\"Nothing\"}"
