apiVersion: trimtab.dev/v1alpha1
kind: Project
name: federation
language: rust
manifests: []
