apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a large integer is not rounded by a mutation of something else
webhook: stamp
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: w}, spec: {big: 9007199254740993}}
expect:
  allowed: true
  warnings: [stamped]
  patch: [{op: add, path: /by, value: admin}]
