apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a share moves after a minute, and comes back
objects:
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: east}, ready: true}
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - apiVersion: example.com/v1
    kind: FederatedDeployment
    metadata: {namespace: default, name: web, uid: web-uid}
    spec: {replicas: 3, clusters: {"*": {}, west: {weight: 2}}, template: {spec: {containers: [{name: web}]}}}
steps:
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
  - change: {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: false}
  - settle
  - advance: 59s
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
  - advance: 1s
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 3}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
  - change: {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 1}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
