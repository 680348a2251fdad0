apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a panic is reported with its message and its place
config: {do: panic}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
expect:
  failure: "panic: assignment to entry in nil map (at example.com/go-plugin/main.go:"
