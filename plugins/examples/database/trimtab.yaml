apiVersion: trimtab.dev/v1alpha1
kind: Project
name: database
language: python
world: webhook-server
