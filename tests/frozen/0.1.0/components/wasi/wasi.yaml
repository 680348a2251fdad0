apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata:
  name: wasi
spec:
  grant:
    rules: []
  mode: active
