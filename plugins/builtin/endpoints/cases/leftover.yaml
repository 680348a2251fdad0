apiVersion: trimtab.dev/v1alpha1
kind: Case
description: Endpoints without a Service are deleted after a live check
key: default/web
objects:
  - {apiVersion: v1, kind: Endpoints, metadata: {name: web, namespace: default, uid: old}}
expect:
  actions:
  - confirm:
      apiVersion: v1
      kind: Service
      namespace: default
      name: web
  - delete:
      apiVersion: v1
      kind: Endpoints
      namespace: default
      name: web
    options:
      tolerate:
      - 404
    after:
    - 0
