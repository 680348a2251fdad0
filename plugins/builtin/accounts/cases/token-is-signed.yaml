apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an empty Secret has the host sign a token
config: {plugin: serviceaccount-token}
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: default, annotations: {kubernetes.io/service-account.name: robot}}
    type: kubernetes.io/service-account-token
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: default, uid: robot-uid}}
expect:
  actions:
  - extension: sign
    argument:
      key: service-account
      options:
        wake: true
      token:
        iss: kubernetes/serviceaccount
        kubernetes.io/serviceaccount/namespace: default
        kubernetes.io/serviceaccount/secret.name: token
        kubernetes.io/serviceaccount/service-account.name: robot
        kubernetes.io/serviceaccount/service-account.uid: robot-uid
        sub: system:serviceaccount:default:robot
    id: robot-uid
