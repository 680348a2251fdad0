# Written by `cargo xtask manifests`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [rbac.yaml]
patches:
  - target: {kind: StatefulSet, name: trimtab}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --controllers=daemonset}
      # The Pod network and the `kubernetes` Service usually come from DaemonSets. Give the API server's own address:
      # kubectl -n trimtab-system create configmap trimtab-api-server \
      #   --from-literal=KUBERNETES_SERVICE_HOST=HOST --from-literal=KUBERNETES_SERVICE_PORT=PORT
      - {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{configMapRef: {name: trimtab-api-server}}]}
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: node.kubernetes.io/not-ready, operator: Exists}}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: node.kubernetes.io/network-unavailable, operator: Exists}}
