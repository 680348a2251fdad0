apiVersion: example.com/v1
kind: FederatedDeployment
metadata: {namespace: default, name: web}
spec:
  replicas: 12
  clusters:
    east: {weight: 1}
    north: {weight: 2}
    west: {weight: 3}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers: [{name: web, image: nginx}]
