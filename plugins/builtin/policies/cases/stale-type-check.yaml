apiVersion: trimtab.dev/v1alpha1
kind: Case
description: upstream's check of an earlier generation is removed
config: {plugin: validatingadmissionpolicy-status}
objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: replicas, generation: 2}
    status: {observedGeneration: 1, typeChecking: {}}
expect:
  actions:
  - merge-patch:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      name: replicas
    subresource: status
    body:
      status:
        observedGeneration: 2
        typeChecking: null
    options:
      tolerate:
      - 404
