apiVersion: trimtab.dev/v1alpha1
kind: Case
description: a Greeting that is gone needs nothing
key: default/world
objects: []
expect:
  actions: []
