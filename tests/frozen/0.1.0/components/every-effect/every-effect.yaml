apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: every-effect
spec:
  grant:
    rules:
    - kind: ConfigMap
      verbs:
      - watch
      - get
      - create
      - update
      - patch
      - delete
    - kind: Namespace
      subresource: status
      verbs:
      - get
  mode: active
