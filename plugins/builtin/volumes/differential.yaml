# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# Nothing here reacts to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: v1, kind: PersistentVolume, plural: persistentvolumes, clusterScoped: true}
  - {apiVersion: v1, kind: PersistentVolumeClaim, plural: persistentvolumeclaims}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, plural: volumeattachments, clusterScoped: true}
  - {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, plural: volumeattributesclasses, clusterScoped: true}
