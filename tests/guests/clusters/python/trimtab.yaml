apiVersion: trimtab.dev/v1alpha1
kind: Project
name: copier
language: python
cases: ../cases
manifests: []
