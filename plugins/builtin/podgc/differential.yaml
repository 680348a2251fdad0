# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# It writes only Pods, and goes by the clock, so it has no probe.
kinds: []
