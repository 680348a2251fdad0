apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a member gets its copy once it is ready, and again when the copy is deleted
objects:
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: east}, ready: true}
  - {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: false}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a}, data: {key: value}}
steps:
  - settle
  - expect:
      objects: [{apiVersion: "east:v1", kind: ConfigMap, metadata: {namespace: default, name: a}, data: {key: value}}]
      absent: [{apiVersion: "west:v1", kind: ConfigMap, metadata: {namespace: default, name: a}}]
  - change: {apiVersion: trimtab.dev/v1alpha1, kind: Cluster, metadata: {name: west}, ready: true}
  - settle
  - delete: {apiVersion: "east:v1", kind: ConfigMap, metadata: {namespace: default, name: a}}
  - settle
  - expect:
      objects:
        - {apiVersion: "east:v1", kind: ConfigMap, metadata: {namespace: default, name: a}, data: {key: value}}
        - {apiVersion: "west:v1", kind: ConfigMap, metadata: {namespace: default, name: a}, data: {key: value}}
