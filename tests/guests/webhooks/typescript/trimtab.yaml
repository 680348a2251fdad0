apiVersion: trimtab.dev/v1alpha1
kind: Project
name: guard
language: typescript
world: webhook-server
cases: ../cases
manifests: []
