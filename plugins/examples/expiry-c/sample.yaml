apiVersion: v1
kind: ConfigMap
metadata:
  name: scratch
  labels: {example.com/ttl-seconds: "30"}
