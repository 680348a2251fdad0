apiVersion: trimtab.dev/v1alpha1
kind: Case
description: every input and operator reaches the plugin
config: {do: read}
now: "2025-01-01T00:00:00Z"
memo: note
outcomes:
  - {index: 0, id: live, state: failed, status: {code: 403, reason: Forbidden, message: denied}}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}, data: {colour: red}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: b, uid: uid-b, labels: {tier: web}}, data: {colour: red}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: c, uid: uid-c, labels: {tier: db}}, data: {colour: blue}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: d, uid: uid-d, labels: {tier: web}}, data: {colour: green}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: e, uid: uid-e, labels: {tier: web, skip: ""}}, data: {colour: blue}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: f, uid: uid-f, labels: {tier: web}}, data: {colour: blue}}
expect:
  actions:
  - event: Found
    message: ConfigMap default/b
  - event: Found
    message: ConfigMap default/f
  - event: Outcome
    message: |
      live failed 403
  - event: Inputs
    message: |
      probe default/a 2025-01-01 00:00:00 +0000 UTC note
  terminal: the manifest does not declare v1 Pod; add it to `reads`
