# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, plural: endpointslices}
probe:
  kind: Service
  readyAt: "/EndpointSlice/served-#0/endpoints/0/conditions/ready"
  object:
    metadata: {name: served}
    spec:
      selector: {app: served}
      ports: [{port: 80, targetPort: http}]
