apiVersion: trimtab.dev/v1alpha1
kind: Project
name: load-balancer
language: go
manifests: []
