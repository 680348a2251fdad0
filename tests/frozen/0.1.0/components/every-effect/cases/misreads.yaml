apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an undeclared read is an error, and a terminal verdict reaches the host
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it, uid: uid-it, labels: {example.com/every-effect: ""}}, data: {do: misread}}
expect:
  actions: []
  terminal: "refused: true"
