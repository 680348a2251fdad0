apiVersion: trimtab.dev/v1alpha1
kind: Project
name: copier
language: go
cases: ../cases
manifests: []
