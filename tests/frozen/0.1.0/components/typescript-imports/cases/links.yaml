apiVersion: trimtab.dev/v1alpha1
kind: Case
description: every import is linked
expect:
  actions: []
