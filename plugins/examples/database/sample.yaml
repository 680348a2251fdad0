apiVersion: example.com/v1
kind: Database
metadata: {name: orders}
spec:
  storage: {size: 2Gi}
