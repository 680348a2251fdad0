apiVersion: trimtab.dev/v1alpha1
kind: Case
description: usage that the status lacks is written at once
objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: quota, namespace: default, uid: quota-uid}
    spec: {hard: {requests.memory: 1Gi}, scopes: [NotBestEffort]}
    status: {hard: {requests.memory: 1Gi}, used: {requests.memory: "0"}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a, namespace: default, uid: a-uid}
    spec:
      initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {memory: 64Mi}}}]
      containers: [{name: main, resources: {requests: {memory: 128Mi}}}]
      overhead: {memory: 8Mi}
    status: {phase: Running, qosClass: Burstable}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: ResourceQuota
      namespace: default
      name: quota
    subresource: status
    body:
      status:
        used:
          requests.memory: 200Mi
    id: status
  - remember: "{\"baselines\":{\"requests.memory\":{\"used\":\"0\",\"since\":1767225600000,\"proof\":\"missing\"}},\"ifWritten\":{\"requests.memory\":{\"used\":\"200Mi\",\"since\":1767225600000,\"proof\":\"missing\"}}}"
