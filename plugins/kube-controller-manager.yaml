# What kube-controller-manager 1.34 has beside the flags that the host and the built-in plugins declare. The host reads
# this when it is started under that name, and for `trimtab check`. A test holds it against the real program.

# Each plugin's service account in kube-system. One that is not listed acts as the manager's own user.
accounts:
  bootstrap-signer: bootstrap-signer
  certificatesigningrequest-approving: certificate-controller
  certificatesigningrequest-cleaner: certificate-controller
  certificatesigningrequest-signing: certificate-controller
  clusterrole-aggregation: clusterrole-aggregation-controller
  cronjob: cronjob-controller
  daemonset: daemon-set-controller
  deployment: deployment-controller
  disruption: disruption-controller
  endpoints: endpoint-controller
  endpointslice: endpointslice-controller
  endpointslice-mirroring: endpointslicemirroring-controller
  ephemeral-volume: ephemeral-volume-controller
  garbage-collector: generic-garbage-collector
  horizontal-pod-autoscaler: horizontal-pod-autoscaler
  job: job-controller
  legacy-serviceaccount-token-cleaner: legacy-service-account-token-cleaner
  namespace: namespace-controller
  node-ipam: node-controller
  node-lifecycle: node-controller
  persistentvolume-attach-detach: attachdetach-controller
  persistentvolume-binder: persistent-volume-binder
  persistentvolume-expander: expand-controller
  persistentvolume-protection: pv-protection-controller
  persistentvolumeclaim-protection: pvc-protection-controller
  podgc: pod-garbage-collector
  replicaset: replicaset-controller
  replicationcontroller: replication-controller
  resourceclaim: resource-claim-controller
  resourcequota: resourcequota-controller
  root-ca-certificate-publisher: root-ca-cert-publisher
  service-cidr: service-cidrs-controller
  serviceaccount: service-account-controller
  statefulset: statefulset-controller
  taint-eviction: node-controller
  token-cleaner: token-cleaner
  ttl: ttl-controller
  ttl-after-finished: ttl-after-finished-controller
  validatingadmissionpolicy-status: validatingadmissionpolicy-status-controller
  volumeattributesclass-protection: volumeattributesclass-protection-controller

controllers:
  # `*` leaves these out.
  disabledByDefault: [bootstrap-signer, token-cleaner]
  # These do nothing without a cloud provider or a feature gate, and both of those are refused.
  inactive:
    - cloud-node-lifecycle
    - device-taint-eviction
    - kube-apiserver-serving-clustertrustbundle-publisher
    - node-route
    - podcertificaterequest-cleaner
    - route
    - service
    - service-lb
    - storage-version-gc
    - storage-version-migrator
    - storageversion-garbage-collector
  unsupported: [selinux-warning]

# Where upstream's default differs from that of `trimtab run`.
defaults:
  concurrent-daemonset-syncs: "2"
  controllers: "*"
  kube-api-burst: "30"
  kube-api-qps: "20"
  leader-elect-resource-name: kube-controller-manager
  leader-elect-single-lease: "true"

# Flags that are accepted with a warning. A switch is a flag that needs no value.
ignored:
  - because: only a cloud provider uses it
    flags: [cloud-config, cluster-name, concurrent-service-syncs, route-reconciliation-period]
    switches: [configure-cloud-routes]
  - because: the host has no Go profiler
    switches: [contention-profiling, profiling]
  - because: the host schedules its own requests, and sends them as JSON
    flags: [controller-start-interval, kube-api-content-type, min-resync-period]
  - because: CSI drivers report their attachments themselves
    flags: [attach-detach-reconcile-sync-period]
    switches: [disable-attach-detach-reconcile-sync]
  - because: FlexVolume and the recycler are not supported
    flags:
      - flex-volume-plugin-dir
      - pv-recycler-increment-timeout-nfs
      - pv-recycler-minimum-timeout-hostpath
      - pv-recycler-minimum-timeout-nfs
      - pv-recycler-pod-template-filepath-hostpath
      - pv-recycler-pod-template-filepath-nfs
      - pv-recycler-timeout-increment-hostpath
  - because: the secure port speaks HTTP/1.1, and keeps a self-signed certificate in memory
    flags: [cert-dir, http2-max-streams-per-connection]
    switches: [disable-http2-serving, permit-address-sharing]
  - because: the secure port caches no review, looks no authority up, and passes on only a user's name and groups
    flags:
      - authentication-token-webhook-cache-ttl
      - authorization-webhook-cache-authorized-ttl
      - authorization-webhook-cache-unauthorized-ttl
      - requestheader-extra-headers-prefix
      - requestheader-uid-headers
    switches: [authentication-skip-lookup, authentication-tolerate-lookup-failure]
  - because: the host has metrics and a log of its own
    flags:
      - allow-metric-labels
      - allow-metric-labels-manifest
      - disabled-metrics
      - log-flush-frequency
      - log-json-info-buffer-size
      - log-text-info-buffer-size
      - show-hidden-metrics-for-version
      - vmodule
    switches: [log-json-split-stream, log-text-split-stream]

# Flags that are refused, unless they have one of these values.
restricted:
  cloud-provider: ["", external]
  emulated-version: ["", "1.34", kube=1.34]
  enable-garbage-collector: ["true"]
  enable-hostpath-provisioner: ["false"]
  enable-leader-migration: ["false"]
  external-cloud-volume-plugin: [""]
  leader-migration-config: [""]
  permit-port-sharing: ["false"]
  tls-sni-cert-key: [""]

# The feature gates that change what a controller does, each with the only value that is supported. Any other gate
# concerns another program, and is accepted with a warning.
featureGates:
  AllAlpha: false
  AllBeta: null
  ClusterTrustBundle: false
  CoordinatedLeaderElection: false
  DRAAdminAccess: true
  DRADeviceTaints: false
  DRAExtendedResource: false
  DRAPrioritizedList: true
  DeploymentReplicaSetTerminatingReplicas: false
  DynamicResourceAllocation: true
  InPlacePodVerticalScaling: true
  InTreePluginPortworxUnregister: false
  JobManagedBy: true
  MultiCIDRServiceAllocator: true
  PodCertificateRequest: false
  PodDeletionCost: true
  PodLevelResources: true
  PodObservedGenerationTracking: true
  PreferSameTrafficDistribution: true
  RotateKubeletServerCertificate: true
  StatefulSetSemanticRevisionComparison: true
  StorageVersionAPI: false
  StorageVersionMigrator: false
  VolumeAttributesClass: true

# The version of the API server that the built-in plugins are written for, and its first patch that they can use.
server: {minor: "1.34", firstPatch: 2}

# Where kubeadm's static Pods show upstream's command line.
staticPods:
  path: /api/v1/namespaces/kube-system/pods
  labelSelector: component=kube-controller-manager

# Objects for which upstream does something that no built-in plugin does. An object matches if it has, for each entry of
# `where`, one of those values at that path. A `*` in a path is any item of a list. A value matches that text, or a
# mapping that has it as a member. Without `where`, every object matches.
unsupported:
  - path: /api/v1/persistentvolumes
    where: {spec.persistentVolumeReclaimPolicy: [Recycle]}
    because: it has the reclaim policy Recycle
  - path: /api/v1/persistentvolumes
    where: {spec: [hostPath], spec.persistentVolumeReclaimPolicy: [Delete]}
    because: it is a hostPath volume with the reclaim policy Delete
  - path: /api/v1/persistentvolumes
    where:
      spec: &types [flexVolume, awsElasticBlockStore, azureDisk, cinder, gcePersistentDisk, portworxVolume, vsphereVolume]
    because: it is a FlexVolume, or of a built-in type that a CSI driver has taken over
  - path: /api/v1/pods
    where: {spec.volumes.*: *types}
    because: it has a FlexVolume, or a volume of a built-in type that a CSI driver has taken over
  - path: /apis/storage.k8s.io/v1/storageclasses
    where:
      provisioner:
        - kubernetes.io/aws-ebs
        - kubernetes.io/azure-disk
        - kubernetes.io/cinder
        - kubernetes.io/gce-pd
        - kubernetes.io/host-path
        - kubernetes.io/portworx-volume
        - kubernetes.io/vsphere-volume
    because: its volumes would be of a built-in type
  - path: /apis/resource.k8s.io/v1alpha3/devicetaintrules
    because: no Pod is evicted for the taint of a device
  - path: /apis/storagemigration.k8s.io/v1alpha1/storageversionmigrations
    because: stored objects are not migrated
  - path: /apis/certificates.k8s.io/v1alpha1/podcertificaterequests
    because: such requests are not cleaned up
