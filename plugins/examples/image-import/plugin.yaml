apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: image-import}
spec:
  config:
    registries: ["https://registry.example.com"]
  grant:
    rules:
      - {apiGroup: example.com, kind: ImageImport, verbs: [watch]}
      - {apiGroup: example.com, kind: ImageImport, subresource: status, verbs: [patch]}
    http:
      - url: https://registry.example.com/v2/
        methods: [HEAD]
        requestsPerSecond: 5
        credentials:
          registryToken: {tokenUrl: "https://registry.example.com/token"}
