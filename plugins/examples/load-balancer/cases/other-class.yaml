apiVersion: trimtab.dev/v1alpha1
kind: Case
description: another controller's Service is left alone
objects:
- apiVersion: v1
  kind: Service
  metadata: {namespace: shop, name: web, uid: u1, finalizers: [service.kubernetes.io/load-balancer-cleanup]}
  spec: {type: LoadBalancer, loadBalancerClass: example.com/other, ports: [{protocol: TCP, port: 80, nodePort: 30080}]}
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 10.0.0.1}]}}
- apiVersion: v1
  kind: Node
  metadata: {name: leaving}
  spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}
  status: {addresses: [{type: InternalIP, address: 10.0.0.2}]}
expect:
  actions: []
