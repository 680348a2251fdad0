apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Website that is gone needs nothing
key: default/blog
objects: []
expect:
  actions: []
