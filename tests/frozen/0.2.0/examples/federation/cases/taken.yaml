apiVersion: trimtab.dev/v1alpha1
kind: Case
description: another's Deployment is neither changed nor deleted
objects:
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: east}, ready: true}
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - apiVersion: example.com/v1
    kind: FederatedDeployment
    metadata: {namespace: default, name: web, uid: web-uid}
    spec: {replicas: 3, clusters: {"*": {}, west: {weight: 2}}, template: {spec: {containers: [{name: web}]}}}
  - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 7}}
steps:
  - settle
  - expect:
      objects:
        - {apiVersion: "east:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 3}}
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 7}}
  - delete: {apiVersion: example.com/v1, kind: FederatedDeployment, metadata: {namespace: default, name: web}}
  - settle
  - expect:
      objects:
        - {apiVersion: "west:apps/v1", kind: Deployment, metadata: {namespace: default, name: web}, spec: {replicas: 7}}
      absent:
        - {apiVersion: example.com/v1, kind: FederatedDeployment, metadata: {namespace: default, name: web}}
