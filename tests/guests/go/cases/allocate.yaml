apiVersion: trimtab.dev/v1alpha1
kind: Case
description: no collection starts while the host hands over data
config: {do: allocate}
limits: {timeMs: 120000}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}}
expect:
  actions: []
