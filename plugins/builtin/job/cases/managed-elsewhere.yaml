apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Job that another controller manages is left alone
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: web, namespace: default, uid: web-uid, generation: 1, creationTimestamp: "2025-12-31T23:00:00Z"}
    spec:
      completions: 2
      parallelism: 1
      backoffLimit: 6
      selector: {matchLabels: {app: web}}
      managedBy: example.com/other
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: nginx}], futureField: kept}
expect:
  actions: []
