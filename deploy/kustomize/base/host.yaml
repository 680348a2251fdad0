# Written by `cargo xtask manifests`.
apiVersion: v1
kind: Namespace
metadata:
  name: trimtab-system
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "trimtab"
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
spec:
  maxUnavailable: 1
  # A host that is down may be the one that would update this budget.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: "trimtab"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "trimtab"
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab-objects"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - trimtab.dev
    resources:
    - plugins
    verbs:
    - list
    - watch
  - apiGroups:
    - trimtab.dev
    resources:
    - plugins/status
    verbs:
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "trimtab-objects"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "trimtab-objects"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "trimtab"
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "trimtab-objects"
  namespace: "default"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "trimtab"
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "trimtab"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "trimtab-objects"
  namespace: "default"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "trimtab-objects"}
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: trimtab-system
---
# A StatefulSet, because its Pods come from a controller that Trimtab does not replace. It keeps no state.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: "trimtab"
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
spec:
  replicas: 2
  podManagementPolicy: Parallel
  # The Service need not exist.
  serviceName: trimtab
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: "trimtab"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/name: trimtab
    spec:
      serviceAccountName: trimtab
      # The cluster's DNS needs ReplicaSets and EndpointSlices, so the node's is used.
      dnsPolicy: Default
      enableServiceLinks: false
      priorityClassName: "system-cluster-critical"
      securityContext:
        runAsNonRoot: true
        runAsGroup: 65532
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trimtab
          image: "trimtab:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --plugin-objects=true
            - --leader-elect-resource-namespace=trimtab-system
            - --leader-elect-resource-name=trimtab
            - "--listen=0.0.0.0:10273"
            - --logging-format=text
          ports:
            - {name: http, containerPort: 10273}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/trimtab}
      volumes:
        - {name: cache, emptyDir: {}}
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: trimtab
                    app.kubernetes.io/instance: "trimtab"
---
# The priority levels that kube-controller-manager has, so that a renewal never waits behind the host's own writes.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: "trimtab-leases"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: trimtab
            namespace: trimtab-system
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["trimtab-system"]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: "trimtab-controllers"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 810
  # As one flow, a busy host cannot crowd out the scheduler, which shares this level.
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: trimtab
            namespace: trimtab-system
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
