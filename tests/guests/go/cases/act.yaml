apiVersion: trimtab.dev/v1alpha1
kind: Case
description: every kind of action and option reaches the host
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a, uid: uid-a, finalizers: [example.com/held]}}
expect:
  actions:
  - confirm:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    uid: uid-a
  - confirm:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: other
  - get:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    id: live
  - create:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: other
    body:
      data:
        text: |-
          <"é\
          😀>
    options:
      onFailure:
        reason: NotMade
        message: "{error}"
      onSuccess:
        reason: Made
        message: "{name}"
        aboutObject: true
      tolerate:
      - 409
    after:
    - 0
    - 1
  - replace:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    body:
      data:
        text: |-
          <"é\
          😀>
  - json-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    body:
    - op: add
      path: /data
      value: {}
  - strategic-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    body:
      metadata:
        finalizers:
        - example.com/new
    options:
      ifUnchanged: true
  - strategic-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    body:
      metadata:
        $deleteFromPrimitiveList/finalizers:
        - example.com/held
    options:
      tolerate:
      - 404
  - delete:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
    options:
      gracePeriodSeconds: 0
      propagationPolicy: Orphan
      tolerate:
      - 404
  - event: Seen
    message: "half a character: �"
  - event: Odd
    message: this one
    warning: true
    about:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: a
  - remember: note
  retry: not yet
  requeueAfterMs: 2
