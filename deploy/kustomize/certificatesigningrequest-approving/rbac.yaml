# Written by `cargo xtask manifests`.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab-plugin-certificatesigningrequest-approving"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests/approval
    verbs:
    - patch
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests/finalizers
    verbs:
    - update
  - apiGroups:
    - certificates.k8s.io
    resourceNames:
    - kubernetes.io/kube-apiserver-client-kubelet
    resources:
    - signers
    verbs:
    - approve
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
  name: "trimtab-plugin-certificatesigningrequest-approving"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-plugin-certificatesigningrequest-approving"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
