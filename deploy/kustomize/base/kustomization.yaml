# Written by `cargo xtask manifests`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [crd.yaml, host.yaml]
