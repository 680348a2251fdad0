apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a status patch has only what differs, and a transition time moves only with the status
config: {do: conditions}
now: "2025-01-01T00:00:00Z"
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a}, status: {big: 9007199254740993}}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    subresource: status
    body:
      status:
        big: 9007199254740993
        conditions:
        - lastTransitionTime: "2020-01-01T00:00:00Z"
          observedGeneration: 1
          reason: A
          status: "True"
          type: Same
        - lastTransitionTime: "2020-01-01T00:00:00Z"
          message: ""
          reason: B
          status: "True"
          type: Reworded
        - lastTransitionTime: "2025-01-01T00:00:00Z"
          message: ""
          reason: A
          status: "False"
          type: Flipped
        - lastTransitionTime: "2025-01-01T00:00:00Z"
          message: ""
          reason: A
          status: "True"
          type: Added
        nested:
          gone: null
