apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the ConfigMap follows its Greeting, and comes back when it is deleted
objects:
  - {apiVersion: example.com/v1, kind: Greeting, metadata: {namespace: default, name: world}, spec: {who: World}}
steps:
  - settle
  - change: {apiVersion: example.com/v1, kind: Greeting, metadata: {namespace: default, name: world}, spec: {who: Moon}}
  - settle
  - delete: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: world}}
  - settle
  - expect:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: world}, data: {message: "Hello, Moon!"}}
