apiVersion: trimtab.dev/v1alpha1
kind: Project
name: website
language: go
cases: ../cases
manifests: [../crd.yaml, ../sample.yaml]
