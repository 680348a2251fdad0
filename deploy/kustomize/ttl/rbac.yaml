# Written by `cargo xtask manifests`.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab-plugin-ttl"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - get
    - list
    - patch
    - watch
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
  name: "trimtab-plugin-ttl"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-plugin-ttl"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
