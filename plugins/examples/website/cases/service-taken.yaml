apiVersion: trimtab.dev/v1alpha1
kind: Case
description: somebody else's Service is not taken over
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
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: blog-pages}
    data: {index.html: <h1>Hello</h1>}
  - apiVersion: v1
    kind: Service
    metadata: {namespace: default, name: blog}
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
        - lastTransitionTime: "2025-06-01T12:00:00Z"
          message: Service blog belongs to something else
          reason: NameTaken
          status: "False"
          type: Ready
        observedGeneration: 1
