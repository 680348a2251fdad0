# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# Nothing here reacts to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: v1, kind: Node, plural: nodes, clusterScoped: true}
  - {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, plural: servicecidrs, clusterScoped: true}
