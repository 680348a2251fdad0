apiVersion: trimtab.dev/v1alpha1
kind: Case
description: each address family gets a slice, and ready addresses come first
config: {maxEndpointsPerSubset: 2}
objects:
  - apiVersion: v1
    kind: Endpoints
    metadata: {name: ext, namespace: default, uid: ext-uid}
    subsets:
      - addresses: [{ip: 192.0.2.1}, {ip: "2001:DB8::1"}]
        notReadyAddresses: [{ip: 192.0.2.2}]
        ports: [{port: 80, protocol: TCP}]
  - apiVersion: v1
    kind: Service
    metadata: {name: ext, namespace: default, uid: service-uid}
expect:
  actions:
  - create:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      namespace: default
    body:
      addressType: IPv4
      endpoints:
      - addresses:
        - "192.0.2.1"
        conditions:
          ready: true
      metadata:
        annotations: {}
        generateName: ext-
        labels:
          endpointslice.kubernetes.io/managed-by: endpointslicemirroring-controller.k8s.io
          kubernetes.io/service-name: ext
        ownerReferences:
        - apiVersion: v1
          blockOwnerDeletion: true
          controller: true
          kind: Endpoints
          name: ext
          uid: ext-uid
      ports:
      - port: 80
        protocol: TCP
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedToMirror
        message: "Cannot write an EndpointSlice: {error}"
  - create:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      namespace: default
    body:
      addressType: IPv6
      endpoints:
      - addresses:
        - 2001:db8::1
        conditions:
          ready: true
      metadata:
        annotations: {}
        generateName: ext-
        labels:
          endpointslice.kubernetes.io/managed-by: endpointslicemirroring-controller.k8s.io
          kubernetes.io/service-name: ext
        ownerReferences:
        - apiVersion: v1
          blockOwnerDeletion: true
          controller: true
          kind: Endpoints
          name: ext
          uid: ext-uid
      ports:
      - port: 80
        protocol: TCP
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedToMirror
        message: "Cannot write an EndpointSlice: {error}"
  - event: TooManyAddressesToMirror
    message: 1 addresses are beyond the 2 of a subset; write EndpointSlices instead
    warning: true
  - remember: "[\"TooManyAddressesToMirror\"]"
