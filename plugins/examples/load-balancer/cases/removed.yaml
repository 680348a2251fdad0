apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the finalizers go once the balancer has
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
- {index: 0, id: look-up, state: succeeded, object: {status: 200, body: "null"}}
expect:
  actions:
  - strategic-patch:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: web
    body:
      metadata:
        $deleteFromPrimitiveList/finalizers:
        - service.kubernetes.io/load-balancer-cleanup
    options:
      tolerate:
      - 404
  - strategic-patch:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: web
    body:
      metadata:
        $deleteFromPrimitiveList/finalizers:
        - example.com/caddy
    options:
      tolerate:
      - 404
  - event: DeletedLoadBalancer
    message: Deleted load balancer
    after:
    - 1
