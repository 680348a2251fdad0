# Lets a host that runs as kube-controller-manager report on Plugin objects. See docs/replacing.md.
# Plugins act as this account too, so bind to it what they need.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: kube-system, name: trimtab-plugins}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: trimtab-plugins}
rules:
  - {apiGroups: [trimtab.dev], resources: [plugins/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: trimtab-plugins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-plugins}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: trimtab-plugins}]
