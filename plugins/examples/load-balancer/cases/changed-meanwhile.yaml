apiVersion: trimtab.dev/v1alpha1
kind: Case
description: an answer to another request is not used, and the exchange begins again
objects:
- apiVersion: v1
  kind: Service
  metadata: {namespace: shop, name: web, uid: u1, finalizers: [example.com/caddy, service.kubernetes.io/load-balancer-cleanup]}
  spec: {type: LoadBalancer, loadBalancerClass: example.com/caddy, ports: [{protocol: TCP, port: 80, nodePort: 30080}]}
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 10.0.0.1}]}}
- apiVersion: v1
  kind: Node
  metadata: {name: leaving}
  spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}
  status: {addresses: [{type: InternalIP, address: 10.0.0.2}]}
outcomes:
- {index: 0, id: look-up, state: succeeded, object: {status: 200, body: "null"}}
- {index: 1, id: "create#00000000", state: succeeded, object: {status: 200}}
expect:
  actions:
  - extension: continue
    argument:
      keep: []
