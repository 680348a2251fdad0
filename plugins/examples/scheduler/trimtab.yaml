apiVersion: trimtab.dev/v1alpha1
kind: Project
name: scheduler
language: rust
manifests: []
