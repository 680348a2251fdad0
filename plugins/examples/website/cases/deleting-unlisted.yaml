apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a deleted Website without an entry is released at once
now: "2025-06-01T12:00:00Z"
objects:
  - apiVersion: example.com/v1
    kind: Website
    metadata:
      namespace: default
      name: blog
      uid: site-1
      generation: 1
      finalizers: [example.com/directory]
      deletionTimestamp: "2025-06-01T00:00:00Z"
    spec: {image: "nginx:1.29", content: blog-pages, replicas: 2, expose: true}
expect:
  actions:
  - merge-patch:
      apiVersion: example.com/v1
      kind: Website
      namespace: default
      name: blog
    body:
      metadata:
        finalizers: []
    options:
      tolerate:
      - 404
