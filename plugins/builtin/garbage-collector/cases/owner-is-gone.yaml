apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an object is deleted once its owner is confirmed gone, and only as it was seen
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: child
      namespace: default
      uid: child-uid
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: parent-uid}]
  - apiVersion: trimtab.dev/v1alpha1
    kind: APIResource
    metadata: {name: ConfigMap.v1}
    group: ""
    version: v1
    resourceKind: ConfigMap
    resource: configmaps
    namespaced: true
    verbs: [delete, get, list, patch, watch]
    preferred: true
expect:
  actions:
  - extension: confirm-gone
    argument: {apiVersion: v1, kind: ConfigMap, namespace: default, name: parent, uid: parent-uid}
  - delete: {apiVersion: v1, kind: ConfigMap, namespace: default, name: child}
    options: {ifUnchanged: true, tolerate: [404]}
    after: [0]
