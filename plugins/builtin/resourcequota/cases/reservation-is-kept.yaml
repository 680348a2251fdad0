apiVersion: trimtab.dev/v1alpha1
kind: Case
description: after a sync, a figure falls to the count plus what was reserved since the baseline
memo: {baselines: {requests.storage: {used: 5Gi, since: 1767225590000, proof: given}}}
objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: quota, namespace: default, uid: quota-uid}
    spec: {hard: {requests.storage: 10Gi}}
    status: {hard: {requests.storage: 10Gi}, used: {requests.storage: 6Gi}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: default, uid: data-uid}
    spec: {storageClassName: gold, resources: {requests: {storage: 2Gi}}}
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
          requests.storage: 3Gi
    id: status
  - remember: "{\"baselines\":{\"requests.storage\":{\"used\":\"5Gi\",\"since\":1767225590000,\"proof\":\"given\"}},\"ifWritten\":{\"requests.storage\":{\"used\":\"3Gi\",\"since\":1767225600000,\"proof\":\"missing\"}}}"
  requeueAfterMs: 2000
