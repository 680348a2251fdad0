# Written by `cargo xtask manifests`.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab-plugin-clusterrole-aggregation"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterroles
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterroles/finalizers
    verbs:
    - update
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterroles
    verbs:
    - escalate
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "trimtab-plugin-clusterrole-aggregation"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-plugin-clusterrole-aggregation"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
