# Written by `cargo xtask manifests`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-plugin-persistentvolumeclaim-protection
  namespace: each
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
