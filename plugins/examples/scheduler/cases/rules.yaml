apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a label is preferred, a Service's Pods share a zone, and affinity goes first
config: {preferredLabels: {fast: true}, serviceAffinity: [zone]}
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a1, labels: {zone: a}}, status: {allocatable: {cpu: "8", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b1, labels: {zone: b, fast: ""}}, status: {allocatable: {cpu: "1", pods: "9"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: b2, labels: {zone: b}}, status: {allocatable: {cpu: "1", pods: "9"}}}
  - {apiVersion: v1, kind: Service, metadata: {namespace: default, name: web}, spec: {selector: {app: web}}}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: web-1, labels: {app: web}}
    spec:
      schedulerName: trimtab
      containers: [{name: a, resources: {requests: {cpu: "1"}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: web-2, labels: {app: web}}
    spec:
      schedulerName: trimtab
      containers: [{name: a, resources: {requests: {cpu: "1"}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: web-3, labels: {app: web}}
    spec:
      schedulerName: trimtab
      containers: [{name: a, resources: {requests: {cpu: "1"}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: default, name: picky}
    spec:
      schedulerName: trimtab
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: NotIn, values: [b]}]}]
steps:
  - settle
  - expect:
      objects:
        - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: picky}, spec: {nodeName: a1}}
        - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: web-1}, spec: {nodeName: b1}}
        - {apiVersion: v1, kind: Pod, metadata: {namespace: default, name: web-2}, spec: {nodeName: b2}}
        - apiVersion: v1
          kind: Pod
          metadata: {namespace: default, name: web-3}
          status:
            conditions:
              - reason: Unschedulable
                message: None of 3 Nodes fits; 1 with another zone than its Service's Pods; 2 with insufficient cpu
