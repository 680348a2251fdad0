apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Service without Pods gets one empty slice
objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      selector: {app: web}
      clusterIP: 10.96.0.10
      ipFamilies: [IPv4]
      ports: [{name: web, port: 80, targetPort: http, protocol: TCP}]
expect:
  actions:
  - create:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      namespace: default
    body:
      metadata:
        annotations:
          endpoints.kubernetes.io/last-change-trigger-time: "2025-12-31T23:00:00Z"
        generateName: web-
        labels:
          endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io
          kubernetes.io/service-name: web
        ownerReferences:
        - apiVersion: v1
          blockOwnerDeletion: true
          controller: true
          kind: Service
          name: web
          uid: web-uid
      addressType: IPv4
      ports: []
      endpoints: []
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedToUpdateEndpointSlices
        message: "Error updating Endpoint Slices for Service default/web: {error}"
  - remember: "[]\n\x01"
    after:
    - 0
