# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# It does not react to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: batch/v1, kind: CronJob, plural: cronjobs}
  - {apiVersion: batch/v1, kind: Job, plural: jobs}
