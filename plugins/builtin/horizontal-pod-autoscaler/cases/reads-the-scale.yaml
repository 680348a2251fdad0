apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a sync begins with the target's scale, in the version that is served
objects:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web, namespace: default, uid: web-uid}
    spec:
      scaleTargetRef: {apiVersion: apps/v1beta1, kind: Deployment, name: web}
      maxReplicas: 10
  - apiVersion: trimtab.dev/v1alpha1
    kind: APIResource
    metadata: {name: Deployment.v1.apps}
    group: apps
    version: v1
    resourceKind: Deployment
    resource: deployments
    namespaced: true
    verbs: [get, update]
    preferred: true
expect:
  actions:
  - get:
      apiVersion: apps/v1
      kind: Deployment
      namespace: default
      name: web
    subresource: scale
    options:
      tolerate:
      - 0
      - 400
      - 401
      - 403
      - 404
      - 405
      - 408
      - 409
      - 410
      - 422
      - 429
      - 500
      - 502
      - 503
      - 504
      wake: true
    id: scale
  - remember: "{\"stage\":\"ReadingScale\",\"began\":1767225600000,\"spec_hash\":\"vdksqbs5xh\",\"history\":{\"proposals\":[],\"changes\":[]}}"
  requeueAfterMs: 15000
