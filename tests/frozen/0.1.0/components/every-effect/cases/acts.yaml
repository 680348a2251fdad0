apiVersion: trimtab.dev/v1alpha1
kind: Case
description: every input reaches the plugin, and every effect the host
config: {greeting: hello}
now: "2025-01-01T00:00:00Z"
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it, uid: uid-it, labels: {example.com/every-effect: ""}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it-replace, uid: uid-it-replace}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it-merge-patch, uid: uid-it-merge-patch}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it-strategic-patch, uid: uid-it-strategic-patch}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it-json-patch, uid: uid-it-json-patch}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it-delete, uid: uid-it-delete}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a, labels: {tier: web}}, data: {colour: blue}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: b, uid: uid-b, labels: {tier: db}}, data: {colour: green}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: c, uid: uid-c, labels: {tier: web}}, data: {colour: red}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: d, uid: uid-d, labels: {tier: web, skip: ""}}, data: {colour: blue}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: e, uid: uid-e, labels: {tier: web}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: f, uid: uid-f}, data: {colour: blue}}
expect:
  actions:
  - confirm:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it
    uid: uid-it
    id: confirm
  - confirm:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-absent
    id: confirm-absent
  - get:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-absent
    options:
      tolerate:
      - 404
    id: get
  - get:
      apiVersion: v1
      kind: Namespace
      name: default
    subresource: status
    id: get-status
  - create:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-created
    body:
      data:
        text: é"😀
    options:
      tolerate:
      - AlreadyExists
      onSuccess:
        reason: Made
        message: "{name}"
        aboutObject: true
      onFailure:
        reason: NotMade
        message: "{error}"
    after:
    - 0
    - 1
    id: create
  - create:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
    body:
      metadata:
        generateName: generated-
    id: generate
  - apply:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-applied
    body:
      data:
        text: é"😀
    options:
      force: true
    id: apply
  - replace:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-replace
    body:
      data:
        text: é"😀
    id: replace
  - merge-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-merge-patch
    body:
      data:
        text: é"😀
    options:
      ifUnchanged: true
    id: merge-patch
  - strategic-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-strategic-patch
    body:
      data:
        text: é"😀
    id: strategic-patch
  - json-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-json-patch
    body:
    - op: add
      path: /data
      value:
        text: é"😀
    id: json-patch
  - delete:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-delete
    options:
      tolerate:
      - 404
      gracePeriodSeconds: 0
      propagationPolicy: Background
    id: delete
  - event: Inputs
    message: hello at 2025-01-01T00:00:00Z, with [118, 184, 224, 173]
  - event: Found
    message: a b
    warning: true
    about:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it
  - remember: "\"acted\""
  requeueAfterMs: 100
