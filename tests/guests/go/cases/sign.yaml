apiVersion: trimtab.dev/v1alpha1
kind: Case
description: both forms of signing, and the monotonic clock
config: {do: sign}
monotonicMs: 5000
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}
expect:
  actions:
  - extension: sign
    argument:
      key: ca
      certificate: {request: PEM, notBefore: 1767225600, notAfter: 1767225605, keyUsages: [], extendedKeyUsages: []}
  - extension: sign
    argument: {key: ca, token: {sub: a}}
