apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: scheduler}
spec:
  config: {schedulerName: trimtab}
  grant:
    rules:
      - {kind: Node, verbs: [watch]}
      - {kind: Service, verbs: [watch]}
      - {kind: Pod, verbs: [watch]}
      - {kind: Pod, subresource: binding, verbs: [create]}
      - {kind: Pod, subresource: status, verbs: [patch]}
