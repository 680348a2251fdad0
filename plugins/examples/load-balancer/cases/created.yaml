apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the status follows once the balancer is there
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
- {index: 1, id: create, state: succeeded, object: {status: 200}}
expect:
  actions:
  - event: EnsuredLoadBalancer
    message: Ensured load balancer
  - merge-patch:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: web
    subresource: status
    body:
      status:
        loadBalancer:
          ingress:
          - ip: "127.0.0.1"
            ipMode: Proxy
  - extension: metric
    argument:
      labels:
        namespace: shop
        service: web
      name: backends
      value: 1
