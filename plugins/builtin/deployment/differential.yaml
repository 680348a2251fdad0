# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: apps/v1, kind: Deployment, plural: deployments}
probe:
  kind: Deployment
  readyAt: /Deployment/rolled/status/readyReplicas
  object:
    metadata: {name: rolled}
    spec:
      replicas: 1
      selector: {matchLabels: {app: rolled}}
      template:
        metadata: {labels: {app: rolled}}
        spec:
          restartPolicy: Always
          containers: [{name: main, image: none, ports: [{name: http, containerPort: 8080}]}]
