apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: expiry
spec:
  grant:
    rules:
    - kind: ConfigMap
      verbs:
      - watch
      - delete
  mode: active
