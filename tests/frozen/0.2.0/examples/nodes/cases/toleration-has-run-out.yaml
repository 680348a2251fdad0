apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the time is up on the monotonic clock, so the taint is confirmed live
config: {plugin: taint-eviction}
monotonicMs: 301000
memo: {a-uid: 1000}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: worker}, spec: {taints: [{key: down, effect: NoExecute}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid}
    spec: {nodeName: worker, tolerations: [{key: down, tolerationSeconds: 300}]}
expect:
  actions:
  - get:
      apiVersion: v1
      kind: Node
      name: worker
    options:
      wake: true
    id: read
