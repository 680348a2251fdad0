apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the taint that admission gave a new Node is lifted
config: {plugin: node-lifecycle}
objects:
  - apiVersion: v1
    kind: Node
    metadata: {name: worker}
    spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}
    status: {conditions: [{type: Ready, status: "True"}]}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: Node
      name: worker
    body:
      spec:
        taints: []
    options:
      tolerate:
      - 404
