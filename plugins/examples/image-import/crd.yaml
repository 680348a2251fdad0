apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: imageimports.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: ImageImport, plural: imageimports}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [repository, tags]
              properties:
                repository: {type: string, pattern: '^[a-z0-9.:-]+(/[a-z0-9][a-z0-9._-]*)+$'}
                tags:
                  type: array
                  maxItems: 20
                  x-kubernetes-list-type: set
                  items: {type: string, pattern: '^\w[\w.-]{0,127}$'}
                intervalSeconds: {type: integer, minimum: 1, default: 900}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
