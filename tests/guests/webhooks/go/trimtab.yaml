apiVersion: trimtab.dev/v1alpha1
kind: Project
name: guard
language: go
world: webhook-server
cases: ../cases
manifests: []
