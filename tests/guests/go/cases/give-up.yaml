apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a wrapped terminal error discards the plan
config: {do: give-up}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
expect:
  actions: []
  terminal: "at last: no use"
