apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an owner that is not watched is asked for its scale
objects:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid, generation: 1, labels: {app: web},
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w, uid: w-uid, controller: true}]}
    spec: {nodeName: node-a}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
expect:
  actions:
  - get:
      apiVersion: example.com/v1
      kind: Widget
      namespace: default
      name: w
    subresource: scale
    options:
      tolerate:
      - 404
    id: w-uid
  - remember: "{\"asked_with\":1,\"told\":null}"
  requeueAfterMs: 1
