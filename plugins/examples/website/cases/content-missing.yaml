apiVersion: trimtab.dev/v1alpha1
kind: Case
description: without its ConfigMap the children are left as they are, and the condition keeps its time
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
    spec: {image: "nginx:1.29", content: blog-pages, replicas: 2, expose: true}
    status:
      observedGeneration: 1
      conditions:
        - {type: Ready, status: "False", reason: Progressing, message: Deployment blog is rolling out, lastTransitionTime: "2025-01-01T00:00:00Z"}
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
      apiVersion: example.com/v1
      kind: Website
      namespace: default
      name: blog
    subresource: status
    body:
      status:
        conditions:
        - lastTransitionTime: "2025-01-01T00:00:00Z"
          message: ConfigMap blog-pages does not exist
          reason: ContentMissing
          status: "False"
          type: Ready
