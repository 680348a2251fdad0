apiVersion: trimtab.dev/v1alpha1
kind: Case
description: discovery, a read of every kind and each extension reach the host
config: {do: any-kind}
controller: probe
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
  - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: old, uid: uid-old, labels: {expired: ""}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: doomed, uid: uid-doomed, deletionTimestamp: "2025-01-01T00:00:00Z"}}
  - {apiVersion: v1, kind: Service, metadata: {namespace: doomed, name: web, uid: uid-web}}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: ConfigMap.v1},
     group: "", version: v1, resourceKind: ConfigMap, resource: configmaps,
     namespaced: true, preferred: true, verbs: [get, list, watch, delete]}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: Namespace.v1},
     group: "", version: v1, resourceKind: Namespace, resource: namespaces,
     namespaced: false, preferred: true, verbs: [get, list, watch, delete]}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: Pod.v1},
     group: "", version: v1, resourceKind: Pod, resource: pods,
     namespaced: true, preferred: true, verbs: [get, list, watch, delete, deletecollection]}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: Secret.v1},
     group: "", version: v1, resourceKind: Secret, resource: secrets,
     namespaced: true, preferred: true, verbs: [get, list, watch, delete]}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: Service.v1},
     group: "", version: v1, resourceKind: Service, resource: services,
     namespaced: true, preferred: true, verbs: [get, list, watch, delete]}
  - {apiVersion: trimtab.dev/v1alpha1, kind: APIResource, metadata: {name: SubjectAccessReview.v1.authorization.k8s.io},
     group: authorization.k8s.io, version: v1, resourceKind: SubjectAccessReview, resource: subjectaccessreviews,
     namespaced: false, preferred: true, verbs: [create]}
expect:
  actions:
  - extension: review
    argument: {apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, body: {spec: {user: jane}}}
    id: review
  - event: Served
    message: true false
  - delete: {apiVersion: v1, kind: Pod, namespace: default, name: old}
    options: {tolerate: [404], wake: true}
  - extension: list
    argument: {apiVersion: v1, kind: Pod}
  - extension: list
    argument: {apiVersion: v1, kind: Pod, namespace: default, labelSelector: app, limit: 1, fields: [], options: {wake: true}}
  - extension: query
    argument: {apiVersion: metrics.k8s.io/v1beta1, namespace: default, path: [pods], parameters: {labelSelector: app}}
  - extension: sync
    argument: {kinds: [{apiVersion: "*", kind: "*"}], namespace: doomed}
  - extension: delete-collection
    argument: {apiVersion: v1, kind: Pod, namespace: doomed}
    after: [6]
  - extension: delete-collection
    argument: {apiVersion: v1, kind: Service, namespace: doomed, name: web}
  - extension: confirm-gone
    argument: {apiVersion: v1, kind: Pod, namespace: default, name: gone, uid: uid-gone, options: {tolerate: [409]}}
  - extension: sync
    argument: {kinds: [{apiVersion: v1, kind: ConfigMap}]}
