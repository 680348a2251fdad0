apiVersion: trimtab.dev/v1alpha1
kind: Case
description: after the grace period, discovery is asked for anew and each kind is listed live
memo: {due_ms: 0, pauses: 0, has_pods: false}
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: shop, uid: shop-uid, deletionTimestamp: "2025-12-31T23:00:00Z"}
    spec: {finalizers: [kubernetes]}
  - apiVersion: trimtab.dev/v1alpha1
    kind: APIResource
    metadata: {name: Secret.v1}
    group: ""
    version: v1
    resourceKind: Secret
    resource: secrets
    namespaced: true
    verbs: [delete, deletecollection, list]
    preferred: true
expect:
  actions:
  - extension: sync
    argument:
      kinds: [{apiVersion: trimtab.dev/v1alpha1, kind: APIResource}]
      options: {tolerate: [0, 400, 401, 403, 404, 405, 408, 409, 410, 422, 429, 500, 502, 503, 504], wake: true}
    id: discovery
  - extension: list
    argument:
      apiVersion: v1
      kind: Secret
      namespace: shop
      limit: 500
      fields: [metadata.finalizers]
      options: {tolerate: [0, 400, 401, 403, 404, 405, 408, 409, 410, 422, 429, 500, 502, 503, 504]}
    id: list Secret.v1
