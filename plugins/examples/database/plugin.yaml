apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: database}
spec:
  grant:
    rules:
      - {apiGroup: example.com, kind: Database, verbs: [watch, convert, mutate, validate]}
      - {apiGroup: example.com, kind: Database, subresource: status, verbs: [patch]}
      - {apiGroup: apps, kind: StatefulSet, verbs: [watch, create, patch]}
      - {kind: Service, verbs: [watch, create, patch]}
      - {kind: Secret, verbs: [watch, create]}
    http:
      - {url: "http://*.*.svc:5984/_up", methods: [GET], timeoutMs: 2000}
