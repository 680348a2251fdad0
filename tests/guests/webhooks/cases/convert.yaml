apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a field is renamed
webhook: convert
request: {desiredAPIVersion: example.com/v2}
objects:
- {apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: w}, spec: {big: 1}}
expect:
  objects:
  - {apiVersion: example.com/v2, kind: Widget, metadata: {namespace: shop, name: w}, data: {big: 1}}
