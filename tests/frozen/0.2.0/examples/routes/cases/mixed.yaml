apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a missing route is created and a stale one deleted, and those of others stay
config: {endpoint: "https://ec2.eu-west-1.amazonaws.com", routeTableId: rtb-1, clusterCidr: 10.244.0.0/16}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a}, spec: {podCIDRs: [10.244.0.0/24], providerID: "aws:///eu-west-1a/i-a"}}
- {apiVersion: v1, kind: Node, metadata: {name: b}, spec: {podCIDRs: [10.244.1.0/24], providerID: "aws:///eu-west-1a/i-b"}}
- {apiVersion: v1, kind: Node, metadata: {name: unknown}, spec: {podCIDRs: [10.244.2.0/24]}}
outcomes:
- index: 0
  id: describe
  state: succeeded
  object:
    status: 200
    body: |
      <routeSet>
        <item><destinationCidrBlock>10.244.0.0/24</destinationCidrBlock><instanceId>i-a</instanceId><origin>CreateRoute</origin></item>
        <item><destinationCidrBlock>10.244.2.0/24</destinationCidrBlock><instanceId>i-c</instanceId><origin>CreateRoute</origin></item>
        <item><destinationCidrBlock>10.244.9.0/24</destinationCidrBlock><instanceId>i-z</instanceId><origin>CreateRoute</origin></item>
        <item><destinationCidrBlock>10.9.0.0/24</destinationCidrBlock><instanceId>i-z</instanceId><origin>CreateRoute</origin></item>
      </routeSet>
expect:
  actions:
  - strategic-patch:
      apiVersion: v1
      kind: Node
      name: a
    subresource: status
    body:
      status:
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          message: The Node's Pods have a route
          reason: RouteCreated
          status: "False"
          type: NetworkUnavailable
  - extension: http
    argument:
      body: >-
        Action=CreateRoute&Version=2016-11-15&RouteTableId=rtb-1&DestinationCidrBlock=10.244.1.0%2F24&InstanceId=i-b
      headers:
        content-type: application/x-www-form-urlencoded
      method: POST
      options:
        wake: true
      url: https://ec2.eu-west-1.amazonaws.com/
  - extension: metric
    argument:
      labels:
        action: CreateRoute
      name: changes_total
      value: 1
    after:
    - 1
  - strategic-patch:
      apiVersion: v1
      kind: Node
      name: b
    subresource: status
    body:
      status:
        conditions:
        - lastTransitionTime: "2026-01-01T00:00:00Z"
          message: The Node's Pods have no route
          reason: NoRouteCreated
          status: "True"
          type: NetworkUnavailable
  - extension: http
    argument:
      body: >-
        Action=DeleteRoute&Version=2016-11-15&RouteTableId=rtb-1&DestinationCidrBlock=10.244.9.0%2F24
      headers:
        content-type: application/x-www-form-urlencoded
      method: POST
      url: https://ec2.eu-west-1.amazonaws.com/
  - extension: metric
    argument:
      labels:
        action: DeleteRoute
      name: changes_total
      value: 1
    after:
    - 4
