apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a request that was approved two days ago and never issued is deleted
config: {plugin: certificatesigningrequest-cleaner}
objects:
  - apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: {name: old}
    status: {conditions: [{type: Approved, status: "True", lastUpdateTime: "2025-12-30T00:00:00Z"}]}
expect:
  actions:
  - delete:
      apiVersion: certificates.k8s.io/v1
      kind: CertificateSigningRequest
      name: old
    options:
      ifUnchanged: true
      tolerate:
      - 404
