apiVersion: trimtab.dev/v1alpha1
kind: Project
name: image-import
language: typescript
