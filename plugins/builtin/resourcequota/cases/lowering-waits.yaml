apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a figure above the count may hold a reservation, so it stays for now
objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: quota, namespace: default, uid: quota-uid}
    spec: {hard: {services.nodeports: "5"}}
    status: {hard: {services.nodeports: "5"}, used: {services.nodeports: "3"}}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: default, uid: web-uid}
    spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
expect:
  actions:
  - remember: "{\"baselines\":{\"services.nodeports\":{\"used\":\"3\",\"since\":1767225600000,\"proof\":\"missing\"}}}"
  requeueAfterMs: 2000
