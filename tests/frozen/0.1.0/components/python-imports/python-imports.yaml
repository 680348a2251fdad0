apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: python-imports
spec:
  grant:
    rules: []
  mode: active
