apiVersion: trimtab.dev/v1alpha1
kind: Project
name: copier
language: typescript
cases: ../cases
manifests: []
