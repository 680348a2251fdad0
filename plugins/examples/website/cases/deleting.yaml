apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a deleted Website is released only once its entry is gone, and keeps other finalizers
now: "2025-06-01T12:00:00Z"
objects:
  - apiVersion: example.com/v1
    kind: Website
    metadata:
      namespace: default
      name: blog
      uid: site-1
      generation: 1
      finalizers: [example.com/backup, example.com/directory]
      deletionTimestamp: "2025-06-01T00:00:00Z"
    spec: {image: "nginx:1.29", content: blog-pages, replicas: 2, expose: true}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: blog-pages}
    data: {index.html: <h1>Hello</h1>}
  - apiVersion: v1
    kind: Secret
    metadata:
      namespace: default
      name: blog-token
      ownerReferences: [{apiVersion: example.com/v1, kind: Website, name: blog, uid: site-1, controller: true}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      namespace: default
      name: blog
      generation: 1
      annotations: {example.com/revision: 1-0c649b5f}
      ownerReferences: [{apiVersion: example.com/v1, kind: Website, name: blog, uid: site-1, controller: true}]
    status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - apiVersion: v1
    kind: Service
    metadata:
      namespace: default
      name: blog
      ownerReferences: [{apiVersion: example.com/v1, kind: Website, name: blog, uid: site-1, controller: true}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: websites}
    data: {blog: "http://blog.default.svc", shop: "http://shop.default.svc"}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: websites
    body:
      data:
        blog: null
  - merge-patch:
      apiVersion: example.com/v1
      kind: Website
      namespace: default
      name: blog
    body:
      metadata:
        finalizers:
        - example.com/backup
    options:
      tolerate:
      - 404
    after:
    - 0
