apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the health check waits for the children, and the status for the health check
objects:
- {apiVersion: example.com/v1, kind: Database, metadata: {namespace: shop, name: orders, uid: u1, generation: 2}, spec: {}}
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
  - extension: http
    argument:
      method: GET
      url: http://orders.shop.svc:5984/_up
      anyStatus: true
    after:
    - 0
    - 1
    - 2
    id: health#a843f507
  - extension: continue
    argument:
      keep: []
    after:
    - 0
    - 1
    - 2
