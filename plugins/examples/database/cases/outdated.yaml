apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an old version is allowed with a warning
webhook: validate
objects:
- {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {version: "3.1"}}
expect:
  allowed: true
  warnings:
  - version 3.1 is outdated
