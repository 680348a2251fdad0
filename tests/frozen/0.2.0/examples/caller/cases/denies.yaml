apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a validating webhook denies a ConfigMap
config: {validates: [ConfigMap], stamp: frozen}
webhook: configmap
objects:
- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: a, labels: {wish: deny}}}
expect:
  allowed: false
  message: frozen says no
