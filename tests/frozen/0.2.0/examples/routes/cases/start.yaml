apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the table is read first
config: {endpoint: "https://ec2.eu-west-1.amazonaws.com", routeTableId: rtb-1, clusterCidr: 10.244.0.0/16}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podCIDRs: [10.244.0.0/24], providerID: "aws:///eu-west-1a/i-a"}}
- {apiVersion: v1, kind: Node, metadata: {name: b}, spec: {podCIDRs: [10.244.1.0/24], providerID: "aws:///eu-west-1a/i-b"}}
- {apiVersion: v1, kind: Node, metadata: {name: unknown}, spec: {podCIDRs: [10.244.2.0/24]}}
expect:
  actions:
  - extension: http
    argument:
      anyStatus: true
      body: Action=DescribeRouteTables&Version=2016-11-15&RouteTableId.1=rtb-1
      headers:
        content-type: application/x-www-form-urlencoded
      method: POST
      url: https://ec2.eu-west-1.amazonaws.com/
    id: describe#70269b05
  - extension: continue
    argument:
      keep: []
