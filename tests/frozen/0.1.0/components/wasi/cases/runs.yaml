apiVersion: trimtab.dev/v1alpha1
kind: Case
description: the clocks stand still, randomness follows the seed, and there is no variable, file or input
now: "2025-01-01T00:00:00Z"
expect:
  actions:
  - remember: >-
      time 1735689600, sleep 0, elapsed 0, random d6df3fef, variables 0, files 0,
      input 0
