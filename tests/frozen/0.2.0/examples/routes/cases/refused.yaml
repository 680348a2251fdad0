apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a refusal is not an empty table
config: {endpoint: "https://ec2.eu-west-1.amazonaws.com", routeTableId: rtb-1, clusterCidr: 10.244.0.0/16}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podCIDRs: [10.244.0.0/24], providerID: "aws:///eu-west-1a/i-a"}}
- {apiVersion: v1, kind: Node, metadata: {name: b}, spec: {podCIDRs: [10.244.1.0/24], providerID: "aws:///eu-west-1a/i-b"}}
- {apiVersion: v1, kind: Node, metadata: {name: unknown}, spec: {podCIDRs: [10.244.2.0/24]}}
outcomes:
- {index: 0, id: describe, state: succeeded, object: {status: 403}}
expect:
  actions: []
  retry: the server answered 403
