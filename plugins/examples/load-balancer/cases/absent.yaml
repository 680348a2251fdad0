apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a balancer that is not found is created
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
expect:
  actions:
  - extension: http
    argument:
      anyStatus: true
      body: "{\"automatic_https\":{\"disable\":true},\"listen\":[\"127.0.0.1:80\"],\"routes\":[{\"handle\":[{\"handler\":\"reverse_proxy\",\"health_checks\":{\"passive\":{\"fail_duration\":\"10s\"}},\"load_balancing\":{\"try_duration\":\"2s\"},\"upstreams\":[{\"dial\":\"10.0.0.1:30080\"}]}],\"match\":[{\"vars\":{\"{http.request.local.port}\":[\"80\"]}}]}]}"
      headers:
        content-type: application/json
      method: PUT
      url: http://127.0.0.1:2019/config/apps/http/servers/u1
    id: create#0815b081
  - extension: continue
    argument:
      keep:
      - look-up
