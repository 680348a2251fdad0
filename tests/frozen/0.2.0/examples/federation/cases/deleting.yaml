apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a deletion waits for a cluster that does not answer
objects:
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: east}, ready: true}
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - apiVersion: example.com/v1
    kind: FederatedDeployment
    metadata: {namespace: default, name: web, uid: web-uid}
    spec: {replicas: 3, clusters: {"*": {}, west: {weight: 2}}, template: {spec: {containers: [{name: web}]}}}
steps:
  - settle
  - change: {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: false}
  - delete: {apiVersion: example.com/v1, kind: FederatedDeployment, metadata: {namespace: default, name: web}}
  - settle
  - expect:
      objects:
        - {apiVersion: example.com/v1, kind: FederatedDeployment, metadata: {namespace: default, name: web}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 2}}
      absent:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}}
  - change: {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - settle
  - expect:
      absent:
        - {apiVersion: example.com/v1, kind: FederatedDeployment, metadata: {namespace: default, name: web}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}}
