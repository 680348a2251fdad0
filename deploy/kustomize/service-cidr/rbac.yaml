# Written by `cargo xtask manifests`.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab-plugin-service-cidr"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - networking.k8s.io
    resources:
    - ipaddresses
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - servicecidrs
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - servicecidrs/finalizers
    verbs:
    - update
  - apiGroups:
    - networking.k8s.io
    resources:
    - servicecidrs/status
    verbs:
    - patch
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
  name: "trimtab-plugin-service-cidr"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-plugin-service-cidr"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
