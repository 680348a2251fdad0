apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the finalizers come before any call
objects:
- apiVersion: v1
  kind: Service
  metadata: {namespace: shop, name: web, uid: u1}
  spec: {type: LoadBalancer, loadBalancerClass: example.com/caddy, ports: [{protocol: TCP, port: 80, nodePort: 30080}]}
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 10.0.0.1}]}}
- apiVersion: v1
  kind: Node
  metadata: {name: leaving}
  spec: {taints: [{key: ToBeDeletedByClusterAutoscaler}]}
  status: {addresses: [{type: InternalIP, address: 10.0.0.2}]}
expect:
  actions:
  - strategic-patch:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: web
    body:
      metadata:
        finalizers:
        - example.com/caddy
  - strategic-patch:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: web
    body:
      metadata:
        finalizers:
        - service.kubernetes.io/load-balancer-cleanup
  - extension: http
    argument:
      anyStatus: true
      method: GET
      url: http://127.0.0.1:2019/config/apps/http/servers/u1
    after:
    - 0
    - 1
    id: look-up#a86f347f
  - extension: continue
    argument:
      keep: []
    after:
    - 0
    - 1
