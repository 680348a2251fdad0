apiVersion: trimtab.dev/v1alpha1
kind: Case
description: no answer is not an absent balancer, so the finalizers stay
objects:
- apiVersion: v1
  kind: Service
  metadata: {namespace: shop, name: web, uid: u1, finalizers: [example.com/caddy, service.kubernetes.io/load-balancer-cleanup]}
  spec: {type: ClusterIP, ports: [{protocol: TCP, port: 80, nodePort: 30080}]}
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 10.0.0.1}]}}
- apiVersion: v1
  kind: Node
  metadata: {name: leaving}
  spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}
  status: {addresses: [{type: InternalIP, address: 10.0.0.2}]}
outcomes:
- {index: 0, id: look-up, state: failed, status: {code: 0, reason: NoAnswer, message: connection reset}}
expect:
  actions:
  - event: SyncLoadBalancerFailed
    message: "Error syncing load balancer: connection reset"
    warning: true
  retry: connection reset
