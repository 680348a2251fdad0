apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the memo and the outcomes reach the plugin
memo: '"acted"'
outcomes:
  - {index: 0, id: first, state: succeeded}
  - {index: 1, id: second, state: tolerated, status: {code: 404, reason: NotFound, message: gone}}
  - {index: 2, id: third, state: failed, status: {code: 403, reason: Forbidden, message: denied}}
  - {index: 3, id: fourth, state: skipped}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: it, uid: uid-it, labels: {example.com/every-effect: ""}}}
expect:
  actions:
  - create:
      apiVersion: v1
      kind: ConfigMap
      namespace: default
      name: it-report
    body:
      data:
        first: Succeeded
        fourth: Skipped
        memo: acted
        second: Tolerated
        third: Failed
