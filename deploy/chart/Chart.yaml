# Written by `cargo xtask manifests`.
apiVersion: v2
name: trimtab
description: Kubernetes controllers as sandboxed WebAssembly plugins
version: 0.1.0
appVersion: "0.1.0"
