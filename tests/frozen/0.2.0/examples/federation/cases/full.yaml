apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a replica that cannot be scheduled moves, and is tried there again after an hour
objects:
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: east}, ready: true}
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - apiVersion: example.com/v1
    kind: FederatedDeployment
    metadata: {namespace: default, name: web, uid: web-uid}
    spec: {replicas: 3, clusters: {"*": {}, west: {weight: 2}}, template: {spec: {containers: [{name: web}]}}}
  - apiVersion: "west:v1"
    kind: Pod
    metadata: {namespace: default, name: running, labels: {example.com/federated-by: web-uid}}
  - apiVersion: "west:v1"
    kind: Pod
    metadata: {namespace: default, name: stuck, labels: {example.com/federated-by: web-uid}}
    status:
      conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2026-01-01T00:00:00Z"}]
now: "2026-01-01T00:00:00Z"
steps:
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
  - advance: 1m
  - settle
  - delete: {apiVersion: "west:v1", kind: Pod, metadata: {namespace: default, name: stuck}}
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
  - advance: 1h
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
