# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: apps/v1, kind: DaemonSet, plural: daemonsets}
  - {apiVersion: apps/v1, kind: ControllerRevision, plural: controllerrevisions}
probe:
  kind: DaemonSet
  readyAt: /DaemonSet/daemon/status/numberReady
  object:
    metadata: {name: daemon}
    spec:
      selector: {matchLabels: {app: daemon}}
      template:
        metadata: {labels: {app: daemon}}
        spec:
          restartPolicy: Always
          containers: [{name: main, image: none, ports: [{name: http, containerPort: 8080}]}]
          nodeSelector: {node-role.kubernetes.io/control-plane: ""}
          tolerations: [{operator: Exists}]
