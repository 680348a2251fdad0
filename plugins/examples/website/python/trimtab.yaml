apiVersion: trimtab.dev/v1alpha1
kind: Project
name: website
language: python
cases: ../cases
manifests: [../crd.yaml, ../sample.yaml]
