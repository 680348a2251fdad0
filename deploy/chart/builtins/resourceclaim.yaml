# Written by `cargo xtask manifests`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-plugin-resourceclaim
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
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims/finalizers
  verbs:
  - update
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims/status
  verbs:
  - patch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaimtemplates
  verbs:
  - get
  - list
  - watch
