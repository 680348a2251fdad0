apiVersion: trimtab.dev/v1alpha1
kind: Case
description: every fault of an update is named
webhook: validate
request:
  oldObject: {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {version: "3.4"}}
objects:
- {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {version: "3.3", storage: {size: 5Gi}}}
expect:
  allowed: false
  message: spec.version cannot go back from 3.4; spec.storage cannot be changed
