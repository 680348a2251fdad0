# The built-in controllers to run, such as [replicaset, job]. Switch them off in kube-controller-manager first.
controllers: []

# Watch and write only in these namespaces, with Roles in place of ClusterRoles. Empty is the whole cluster.
namespaces: []

# Have each built-in controller act as an account of its own, trimtab-plugin-NAME. The host then only reads.
useServiceAccountCredentials: false

pluginObjects:
  # Whether to run the cluster's Plugin objects. "auto" does unless `namespaces` is set.
  enabled: auto
  # Namespaces whose ConfigMaps may hold components.
  configMapNamespaces: []
  # The Secrets that Plugins may name as pullSecret, each {namespace, name}.
  pullSecrets: []
  # The accounts that Plugins may name as serviceAccount, each {namespace, name}.
  serviceAccounts: []
  # The Secrets that Plugins without a serviceAccount may name as credentials for HTTP, each {namespace, name}.
  credentialSecrets: []

webhooks:
  # Whether to serve plugins' webhooks. The host may then write every webhook configuration in the cluster.
  enabled: false
  port: 10274
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes it. Without one, the host issues a certificate.
  certificateSecret: ""
  # The CRDs that plugins may convert, such as [databases.example.com].
  conversions: []

rbac:
  # Further rights for the host, such as what `trimtab inspect FILE --rbac` prints for a plugin of your own.
  # They hold in `namespaces`, or else everywhere.
  extraRules: []
  # For a host that runs as a static Pod: bind the roles to this user, and install no workload.
  user: ""

image:
  repository: trimtab
  # The default is the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The `rules` and `allowUnsigned` of a signature policy. With one, the host compiles only signed components.
signaturePolicy: {}

# Further flags for `trimtab run`, such as --concurrent-job-syncs=10.
extraArgs: []
extraEnv: []
logFormat: text

# Probes and metrics. On an IPv6 cluster, use the address "[::]".
listen:
  address: 0.0.0.0
  port: 10273

# The Pod network and the `kubernetes` Service usually come from DaemonSets. So a host that runs the DaemonSet
# controller needs hostNetwork and apiServer.host, unless networkNeedsDaemonSets is false.
hostNetwork: false
apiServer:
  host: ""
  port: 6443
networkNeedsDaemonSets: true

# A plugin is compiled in what the host leaves of this limit. See "Sizing" in docs/operating.md.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 2Gi

# The image runs as any user. Set both to null where the cluster assigns them, as OpenShift does.
runAsUser: 65532
runAsGroup: 65532

# Give the host's requests the API server's priority levels that kube-controller-manager's have.
# FlowSchemas are cluster-wide, so "auto" makes them unless `namespaces` is set.
flowSchemas:
  enabled: auto

priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
# The default prefers a node of its own for each replica.
affinity: {}
podLabels: {}
podAnnotations: {}

podDisruptionBudget:
  enabled: true

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with the dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
