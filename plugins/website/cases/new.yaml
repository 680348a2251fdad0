apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new Website gets its finalizer, a token, its children and an entry in the directory
now: "2025-06-01T12:00:00Z"
objects:
  - apiVersion: example.com/v1
    kind: Website
    metadata:
      namespace: default
      name: blog
      uid: site-1
      generation: 1
    spec: {image: "nginx:1.29", content: blog-pages, replicas: 2, expose: true}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: blog-pages}
    data: {index.html: <h1>Hello</h1>}
