apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a slice holds every Pod with its conditions and zone
objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      selector: {app: web}
      clusterIP: 10.96.0.10
      ipFamilies: [IPv4]
      ports: [{name: web, port: 80, targetPort: http, protocol: TCP}]
  - {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {topology.kubernetes.io/zone: a}}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ready
      namespace: default
      uid: ready-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Running
      podIP: 10.0.0.1
      podIPs: [{ip: 10.0.0.1}]
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2025-12-31T23:59:58Z"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: unready
      namespace: default
      uid: unready-uid
      creationTimestamp: "2025-12-31T23:30:00Z"
      labels: {app: web}
    spec:
      nodeName: node-a
      containers: [{name: main, image: nginx, ports: [{name: http, containerPort: 8080, protocol: TCP}]}]
    status:
      phase: Running
      podIP: 10.0.0.2
      podIPs: [{ip: 10.0.0.2}]
      conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-12-31T23:59:58Z"}]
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
      ports:
      - name: web
        port: 8080
        protocol: TCP
      endpoints:
      - addresses:
        - "10.0.0.1"
        conditions:
          ready: true
          serving: true
          terminating: false
        targetRef:
          uid: ready-uid
          kind: Pod
          namespace: default
          name: ready
        nodeName: node-a
        zone: a
      - addresses:
        - "10.0.0.2"
        conditions:
          ready: false
          serving: false
          terminating: false
        targetRef:
          uid: unready-uid
          kind: Pod
          namespace: default
          name: unready
        nodeName: node-a
        zone: a
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedToUpdateEndpointSlices
        message: "Error updating Endpoint Slices for Service default/web: {error}"
  - remember:
      base64: W10KAWRskDmRXAcw
    after:
    - 0
