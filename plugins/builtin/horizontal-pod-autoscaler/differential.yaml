# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# It goes by the clock, so it has no probe.
kinds:
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, plural: horizontalpodautoscalers}
