# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# It does not react to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: v1, kind: Endpoints, plural: endpoints}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, plural: endpointslices}
