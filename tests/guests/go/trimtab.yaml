apiVersion: trimtab.dev/v1alpha1
kind: Project
name: go-plugin
language: go
manifests: []
