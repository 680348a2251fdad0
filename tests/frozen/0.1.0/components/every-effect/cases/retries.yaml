apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a retry reaches the host
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it, uid: uid-it, labels: {example.com/every-effect: ""}}, data: {do: retry}}
expect:
  actions: []
  retry: not yet
