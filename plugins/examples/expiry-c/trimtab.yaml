apiVersion: trimtab.dev/v1alpha1
kind: Project
name: expiry
language: c
manifests: [sample.yaml]
