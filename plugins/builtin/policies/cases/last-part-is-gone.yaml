apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an aggregate that selects nothing loses its rules
config: {plugin: clusterrole-aggregation}
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: view}
    aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate-to-view: "true"}}]}
    rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
expect:
  actions:
  - merge-patch:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      name: view
    body:
      rules: []
    options:
      tolerate:
      - 404
