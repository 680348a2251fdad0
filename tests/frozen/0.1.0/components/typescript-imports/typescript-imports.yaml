apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: typescript-imports
spec:
  grant:
    rules: []
  mode: active
