apiVersion: trimtab.dev/v1alpha1
kind: Case
description: each Node is counted under its objection, and the Pod is bound once one gives way
config: {requiredLabels: {retiring: false}}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: cordoned, labels: {disk: ssd}}, spec: {unschedulable: true}, status: {allocatable: {cpu: "2", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: tainted, labels: {disk: ssd}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {allocatable: {cpu: "2", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: slow}, status: {allocatable: {cpu: "2", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: small, labels: {disk: ssd}}, status: {allocatable: {cpu: "1", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: busy, labels: {disk: ssd}}, status: {allocatable: {cpu: "2", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: retiring, labels: {disk: ssd, retiring: ""}}, status: {allocatable: {cpu: "2", pods: "9"}}}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: holder}
    spec:
      nodeName: busy
      containers: [{name: a, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: others}
    spec:
      schedulerName: default-scheduler
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: web}
    spec:
      schedulerName: trimtab
      nodeSelector: {disk: ssd}
      initContainers: [{name: sidecar, restartPolicy: Always, resources: {requests: {cpu: "500m"}}}, {name: init, resources: {requests: {cpu: "600m"}}}]
      containers: [{name: a, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]
steps:
  - settle
  - expect:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {namespace: default, name: web}
          status:
            conditions:
              - reason: Unschedulable
                message: >-
                  None of 6 Nodes fits; 1 cordoned; 1 outside the node selector or affinity; 1 with a host port in use;
                  1 with insufficient cpu; 1 with the label retiring; 1 with the untolerated taint gpu
  - change: {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: holder}, status: {phase: Succeeded}}
  - settle
  - expect:
      objects:
        - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: web}, spec: {nodeName: busy}}
        - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: others}, spec: {nodeName: null}}
