apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a deletion is denied
webhook: check
request:
  oldObject: {apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: w}, spec: {big: 1}}
expect: {allowed: false, message: it has a spec}
