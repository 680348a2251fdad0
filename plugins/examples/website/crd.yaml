apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Website, plural: websites}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # It is the name of a Service too.
                name: {type: string, maxLength: 63, pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$"}
            spec:
              type: object
              required: [image, content]
              properties:
                image:
                  description: A web server that serves /usr/share/nginx/html on port 80.
                  type: string
                  minLength: 1
                content:
                  description: The ConfigMap with the files. A change to it replaces the Pods.
                  type: string
                  maxLength: 253
                  pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
                replicas: {type: integer, format: int32, minimum: 0, default: 1}
                expose:
                  description: Whether the site has a Service, and an entry in the ConfigMap `websites`.
                  type: boolean
                  default: true
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
