# Written by `cargo xtask manifests`.
# For /etc/kubernetes/manifests on each control-plane node. See "As a static Pod" in docs/operating.md.
apiVersion: v1
kind: Pod
metadata:
  name: trimtab
  namespace: kube-system
  labels: {app.kubernetes.io/name: trimtab, tier: control-plane}
spec:
  hostNetwork: true
  dnsPolicy: Default
  priorityClassName: system-node-critical
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: trimtab
      image: trimtab:0.2.0
      args:
        - run
        - --kubeconfig=/etc/kubernetes/trimtab.conf
        # Keep those that are switched off in kube-controller-manager.
        - --controllers=daemonset,deployment,disruption,endpoints,endpointslice,job,podgc,replicaset,replicationcontroller
        - --leader-elect-resource-namespace=trimtab-system
        # For Prometheus to reach the metrics, use 0.0.0.0.
        - --listen=127.0.0.1:10273
      livenessProbe:
        httpGet: {host: 127.0.0.1, path: /healthz, port: 10273}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {host: 127.0.0.1, path: /readyz, port: 10273}
        timeoutSeconds: 5
      resources:
        requests: {cpu: 100m, memory: 128Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/kubernetes/trimtab.conf, readOnly: true}
        - {name: cache, mountPath: /var/cache/trimtab}
  volumes:
    # kubeadm's certificate lasts a year, and nothing renews it. Overwrite this file in place: a mount misses a rename.
    - {name: kubeconfig, hostPath: {path: /etc/kubernetes/trimtab.conf, type: File}}
    - {name: cache, emptyDir: {}}
