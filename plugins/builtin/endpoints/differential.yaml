# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: v1, kind: Endpoints, plural: endpoints}
probe:
  kind: Service
  readyAt: /Endpoints/served/subsets/0/addresses
  object:
    metadata: {name: served}
    spec:
      selector: {app: served}
      ports: [{port: 80, targetPort: http}]
