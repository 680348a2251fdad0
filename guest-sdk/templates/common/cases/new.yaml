apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new Greeting gets its ConfigMap
objects:
  - apiVersion: example.com/v1
    kind: Greeting
    metadata: {namespace: default, name: world, uid: greeting-1}
    spec: {who: World}
expect:
  actions:
    - apply: {apiVersion: v1, kind: ConfigMap, namespace: default, name: world}
      body:
        metadata:
          ownerReferences:
            - {apiVersion: example.com/v1, kind: Greeting, name: world, uid: greeting-1, controller: true, blockOwnerDeletion: true}
        data: {message: "Hello, World!"}
      options: {force: true, tolerate: [NamespaceTerminating]}
