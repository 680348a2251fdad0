# Written by `cargo xtask manifests`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-plugin-ttl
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-plugin-ttl
  namespace: each
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
