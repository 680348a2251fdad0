apiVersion: trimtab.dev/v1alpha1
kind: Project
name: routes
language: rust
manifests: []
