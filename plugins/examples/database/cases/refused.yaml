apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a refused write is reported in the status
objects:
- {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {}}
outcomes:
- {index: 2, state: failed, verb: apply, status: {code: 403, reason: Forbidden, message: exceeded quota}}
expect:
  actions:
  - create:
      apiVersion: v1
      kind: Secret
      namespace: shop
      name: orders
    body:
      stringData:
        COUCHDB_USER: admin
        COUCHDB_PASSWORD: 76b8e0ada0f13d90405d6ae55386bd28
      metadata:
        ownerReferences:
        - apiVersion: example.com/v1
          kind: Database
          name: orders
          uid: u1
          controller: true
          blockOwnerDeletion: true
    options:
      tolerate:
      - NamespaceTerminating
      wake: true
  - apply:
      apiVersion: v1
      kind: Service
      namespace: shop
      name: orders
    body:
      spec:
        selector:
          example.com/database: orders
        ports:
        - port: 5984
      metadata:
        ownerReferences:
        - apiVersion: example.com/v1
          kind: Database
          name: orders
          uid: u1
          controller: true
          blockOwnerDeletion: true
    options:
      force: true
      tolerate:
      - NamespaceTerminating
      wake: true
  - apply:
      apiVersion: apps/v1
      kind: StatefulSet
      namespace: shop
      name: orders
    body:
      spec:
        serviceName: orders
        selector:
          matchLabels:
            example.com/database: orders
        template:
          metadata:
            labels:
              example.com/database: orders
          spec:
            containers:
            - name: couchdb
              image: couchdb:3.4
              envFrom:
              - secretRef:
                  name: orders
              volumeMounts:
              - name: data
                mountPath: /opt/couchdb/data
        volumeClaimTemplates:
        - metadata:
            name: data
          spec:
            accessModes:
            - ReadWriteOnce
            resources:
              requests:
                storage: 1Gi
      metadata:
        ownerReferences:
        - apiVersion: example.com/v1
          kind: Database
          name: orders
          uid: u1
          controller: true
          blockOwnerDeletion: true
    options:
      force: true
      tolerate:
      - NamespaceTerminating
      wake: true
  - merge-patch:
      apiVersion: example.com/v1
      kind: Database
      namespace: shop
      name: orders
    subresource: status
    body:
      status:
        observedGeneration: 2
        conditions:
        - type: Ready
          status: "False"
          reason: WriteFailed
          message: exceeded quota
          lastTransitionTime: "2026-01-01T00:00:00Z"
  - extension: metric
    argument:
      name: ready
      value: 0
      labels:
        namespace: shop
        database: orders
  requeueAfterMs: 2000
