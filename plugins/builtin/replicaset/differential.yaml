# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: apps/v1, kind: ReplicaSet, plural: replicasets}
probe:
  kind: ReplicaSet
  readyAt: /ReplicaSet/set/status/readyReplicas
  object:
    metadata: {name: set}
    spec:
      replicas: 1
      selector: {matchLabels: {app: set}}
      template:
        metadata: {labels: {app: set}}
        spec:
          restartPolicy: Always
          containers: [{name: main, image: none, ports: [{name: http, containerPort: 8080}]}]
