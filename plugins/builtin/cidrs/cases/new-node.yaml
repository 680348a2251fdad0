apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a new Node gets the first block that is free
config: {plugin: node-ipam, allocate: true, clusterCidr: 10.244.0.0/16}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: old, uid: old-uid}, spec: {podCIDRs: [10.244.0.0/24]}}
  - {apiVersion: v1, kind: Node, metadata: {name: new, uid: new-uid}}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: Node
      name: new
    body:
      spec:
        podCIDR: 10.244.1.0/24
        podCIDRs:
        - 10.244.1.0/24
    options:
      ifUnchanged: true
      tolerate:
      - 404
      onFailure:
        reason: CIDRAssignmentFailed
        message: "Node {name} has no block: {error}"
        aboutObject: true
  - remember: "{\"last\":[\"10.244.1.0/24\"],\"offered\":{\"new-uid\":[\"10.244.1.0/24\"]}}"
