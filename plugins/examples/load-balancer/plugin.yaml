apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: load-balancer}
spec:
  config: {class: example.com/caddy, adminUrl: "http://127.0.0.1:2019", address: 127.0.0.1}
  grant:
    rules:
      - {kind: Service, verbs: [watch, patch]}
      - {kind: Service, subresource: status, verbs: [patch]}
      - {kind: Node, verbs: [watch]}
    http:
      - url: http://127.0.0.1:2019/config/apps/http/servers/
        methods: [GET, PUT, PATCH, DELETE]
