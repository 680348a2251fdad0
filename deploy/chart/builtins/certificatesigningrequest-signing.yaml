# Written by `cargo xtask manifests`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-plugin-certificatesigningrequest-signing
rules:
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
  - certificatesigningrequests/status
  verbs:
  - patch
- apiGroups:
  - certificates.k8s.io
  resources:
  - signers
  verbs:
  - sign
  resourceNames:
  - kubernetes.io/kube-apiserver-client-kubelet
  - kubernetes.io/kubelet-serving
  - kubernetes.io/kube-apiserver-client
  - kubernetes.io/legacy-unknown
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-plugin-certificatesigningrequest-signing
  namespace: each
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
