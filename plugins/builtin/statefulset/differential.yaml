# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets}
  - {apiVersion: apps/v1, kind: ControllerRevision, plural: controllerrevisions}
  - {apiVersion: v1, kind: PersistentVolumeClaim, plural: persistentvolumeclaims}
probe:
  kind: StatefulSet
  readyAt: /StatefulSet/stateful/status/readyReplicas
  object:
    metadata: {name: stateful}
    spec:
      selector: {matchLabels: {app: stateful}}
      template:
        metadata: {labels: {app: stateful}}
        spec:
          containers: [{name: main, image: none}]
