apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a reservation is dropped once its Pod is confirmed gone, and the devices with it
controller: resourceclaim-claims
objects:
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: gpu, namespace: default, finalizers: [resource.kubernetes.io/delete-protection]}
    status: {allocation: {devices: {}}, reservedFor: [{resource: pods, name: web, uid: web-uid}]}
expect:
  actions:
  - extension: confirm-gone
    argument:
      apiVersion: v1
      kind: Pod
      name: web
      namespace: default
      uid: web-uid
  - merge-patch:
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaim
      namespace: default
      name: gpu
    subresource: status
    body:
      status:
        allocation: null
        reservedFor: []
    options:
      tolerate:
      - 404
    after:
    - 0
  - merge-patch:
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaim
      namespace: default
      name: gpu
    body:
      metadata:
        finalizers: []
    options:
      tolerate:
      - 404
