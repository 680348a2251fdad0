apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the older of two terminated Pods goes
controller: podgc-terminated
config: {terminatedPodThreshold: 1}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid, generation: 1, labels: {app: web}, creationTimestamp: "2025-12-31T00:00:00Z"}
    spec: {nodeName: node-a}
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: {name: b, namespace: default, uid: b-uid, generation: 1, labels: {app: web}, creationTimestamp: "2025-12-30T00:00:00Z"}
    spec: {nodeName: node-a}
    status: {phase: Succeeded}
expect:
  actions:
  - delete:
      apiVersion: v1
      kind: Pod
      namespace: default
      name: b
    options:
      tolerate:
      - 404
      gracePeriodSeconds: 0
