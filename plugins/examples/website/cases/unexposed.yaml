apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Website that is no longer exposed loses its own Service and its entry, and no other
now: "2025-06-01T12:00:00Z"
objects:
  - apiVersion: example.com/v1
    kind: Website
    metadata:
      namespace: default
      name: blog
      uid: site-1
      generation: 2
      finalizers: [example.com/directory]
    spec: {image: "nginx:1.29", content: blog-pages, replicas: 2, expose: false}
    status:
      observedGeneration: 1
      conditions:
        - {type: Ready, status: "True", reason: Available, message: Every replica serves the current content, lastTransitionTime: "2025-01-01T00:00:00Z"}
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
    kind: Service
    metadata: {namespace: default, name: shop}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: websites}
    data: {blog: "http://blog.default.svc", shop: "http://shop.default.svc"}
expect:
  actions:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      namespace: default
      name: blog
    body:
      metadata:
        annotations:
          example.com/revision: 2-0c649b5f
        ownerReferences:
        - apiVersion: example.com/v1
          kind: Website
          name: blog
          uid: site-1
          controller: true
          blockOwnerDeletion: true
      spec:
        replicas: 2
        selector:
          matchLabels:
            example.com/website: blog
        template:
          metadata:
            labels:
              example.com/website: blog
            annotations:
              example.com/content: 0c649b5f
          spec:
            containers:
            - name: web
              image: nginx:1.29
              ports:
              - containerPort: 80
              envFrom:
              - secretRef:
                  name: blog-token
              volumeMounts:
              - name: content
                mountPath: /usr/share/nginx/html
            volumes:
            - name: content
              configMap:
                name: blog-pages
    options:
      force: true
      tolerate:
      - NamespaceTerminating
  - delete:
      apiVersion: v1
      kind: Service
      namespace: default
      name: blog
    options:
      tolerate:
      - 404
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
    subresource: status
    body:
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: "False"
          reason: Progressing
          message: Deployment blog is rolling out
          lastTransitionTime: "2025-06-01T12:00:00Z"
    after:
    - 0
    - 1
    - 2
