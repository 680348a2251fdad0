# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: v1, kind: ReplicationController, plural: replicationcontrollers}
probe:
  kind: ReplicationController
  readyAt: /ReplicationController/rc/status/readyReplicas
  object:
    metadata: {name: rc}
    spec:
      replicas: 1
      selector: {app: rc}
      template:
        metadata: {labels: {app: rc}}
        spec:
          restartPolicy: Always
          containers: [{name: main, image: none, ports: [{name: http, containerPort: 8080}]}]
