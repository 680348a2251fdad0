# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: batch/v1, kind: Job, plural: jobs}
probe:
  kind: Job
  readyAt: /Job/job/status/ready
  object:
    metadata: {name: job}
    spec:
      completions: 1
      parallelism: 1
      template:
        metadata: {labels: {app: job}}
        spec:
          restartPolicy: Never
          containers: [{name: main, image: none, ports: [{name: http, containerPort: 8080}]}]
