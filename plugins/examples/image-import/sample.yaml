apiVersion: example.com/v1
kind: ImageImport
metadata: {name: busybox}
spec:
  repository: registry.example.com/library/busybox
  tags: [latest, stable]
