apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the four writes of a binding, in their order
config: {plugin: persistentvolume-binder}
objects:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: default, uid: data-uid}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    status: {phase: Pending}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk}
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}}
    status: {phase: Available}
expect:
  actions:
  - merge-patch:
      apiVersion: v1
      kind: PersistentVolume
      name: disk
    body:
      metadata:
        annotations:
          pv.kubernetes.io/bound-by-controller: "yes"
      spec:
        claimRef:
          apiVersion: v1
          kind: PersistentVolumeClaim
          name: data
          namespace: default
          uid: data-uid
    options:
      ifUnchanged: true
  - merge-patch:
      apiVersion: v1
      kind: PersistentVolume
      name: disk
    subresource: status
    body:
      status:
        message: null
        phase: Bound
  - merge-patch:
      apiVersion: v1
      kind: PersistentVolumeClaim
      namespace: default
      name: data
    body:
      metadata:
        annotations:
          pv.kubernetes.io/bind-completed: "yes"
          pv.kubernetes.io/bound-by-controller: "yes"
      spec:
        volumeName: disk
    options:
      ifUnchanged: true
    after:
    - 1
  - merge-patch:
      apiVersion: v1
      kind: PersistentVolumeClaim
      namespace: default
      name: data
    subresource: status
    body:
      status:
        accessModes:
        - ReadWriteOnce
        capacity:
          storage: 2Gi
        phase: Bound
    after:
    - 2
  requeueAfterMs: 1800000
