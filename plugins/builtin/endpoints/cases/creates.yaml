apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a named port is resolved, and readiness sorts the addresses
objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      selector: {app: web}
      clusterIP: 10.96.0.10
      ipFamilies: [IPv4]
      ports: [{name: web, port: 80, targetPort: http, protocol: TCP}]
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
      apiVersion: v1
      kind: Endpoints
      namespace: default
      name: web
    body:
      metadata:
        annotations:
          endpoints.kubernetes.io/last-change-trigger-time: "2025-12-31T23:00:00Z"
        labels:
          endpoints.kubernetes.io/managed-by: endpoint-controller
      subsets:
      - ports:
        - name: web
          port: 8080
          protocol: TCP
        addresses:
        - ip: "10.0.0.1"
          targetRef:
            uid: ready-uid
            kind: Pod
            namespace: default
            name: ready
          nodeName: node-a
        notReadyAddresses:
        - ip: "10.0.0.2"
          targetRef:
            uid: unready-uid
            kind: Pod
            namespace: default
            name: unready
          nodeName: node-a
    options:
      tolerate:
      - NamespaceTerminating
      onFailure:
        reason: FailedToCreateEndpoint
        message: "Failed to create endpoint for service default/web: {error}"
        aboutObject: true
  - remember:
      base64: AWRskDmRXAcw
    after:
    - 0
