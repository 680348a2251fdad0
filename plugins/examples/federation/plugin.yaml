apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: federation}
spec:
  grant:
    rules:
      - {apiGroup: example.com, kind: FederatedDeployment, verbs: [watch, patch]}
      - {apiGroup: example.com, kind: FederatedDeployment, subresource: status, verbs: [patch]}
      - {apiGroup: trimtab.dev, kind: Cluster, verbs: [watch]}
      - {clusters: ["*"], apiGroup: apps, kind: Deployment, verbs: [watch, create, patch, delete]}
      - {clusters: ["*"], kind: Pod, verbs: [watch]}
