# Written by `cargo xtask manifests`.
apiVersion: v2
name: trimtab
description: Kubernetes controllers as sandboxed WebAssembly plugins
version: 0.2.0
appVersion: "0.2.0"
