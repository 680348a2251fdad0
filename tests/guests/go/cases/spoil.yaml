apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a body that cannot take an owner discards the plan
config: {do: spoil}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
expect:
  actions: []
  terminal: "cannot write ConfigMap default/child as JSON: the body and its metadata must be objects, and ownerReferences a list"
