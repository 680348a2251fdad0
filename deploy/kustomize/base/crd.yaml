# Written by `cargo xtask manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.trimtab.dev
spec:
  group: trimtab.dev
  scope: Cluster
  names:
    kind: Plugin
    listKind: PluginList
    plural: plugins
    singular: plugin
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: .spec.mode
      priority: 0
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      priority: 0
    - name: State
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
      priority: 0
    - name: Version
      type: string
      jsonPath: .status.version
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    - name: Digest
      type: string
      jsonPath: .status.digest
      priority: 1
    - name: Last error
      type: string
      jsonPath: .status.lastError
      priority: 1
    schema:
      openAPIV3Schema:
        description: A controller that Trimtab runs as a sandboxed WebAssembly component.
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
          message: the name must be a DNS label
        properties:
          spec:
            type: object
            properties:
              source:
                type: object
                description: Where the component is. In a folder, NAME.wasm unless something else is said.
                properties:
                  builtin:
                    type: string
                    description: A plugin that comes with the host.
                  file:
                    type: string
                    description: A file beside the document. Only for documents in a folder.
                  configMap:
                    type: object
                    description: An entry of a ConfigMap's binaryData.
                    properties:
                      namespace:
                        type: string
                        description: The ConfigMap's namespace.
                      name:
                        type: string
                        description: The ConfigMap's name.
                      key:
                        type: string
                        description: The entry. It may be left out if there is only one.
                    required:
                    - namespace
                    - name
                  oci:
                    type: object
                    description: An artifact in a registry.
                    properties:
                      reference:
                        type: string
                        description: >-
                          REGISTRY/REPOSITORY:TAG, which is looked up again every minute, or
                          REGISTRY/REPOSITORY@DIGEST.
                      pullSecret:
                        type: object
                        description: A Secret of the type kubernetes.io/dockerconfigjson.
                        properties:
                          namespace:
                            type: string
                            description: Its namespace.
                          name:
                            type: string
                            description: Its name.
                        required:
                        - namespace
                        - name
                      caBundle:
                        type: string
                        description: Further certificate authorities to trust, in PEM.
                      plainHttp:
                        type: boolean
                        description: Use HTTP instead of HTTPS.
                    required:
                    - reference
                  digest:
                    type: string
                    description: What the component itself must hash to, as sha256:HEX.
                x-kubernetes-validations:
                - rule: "[has(self.builtin), has(self.configMap), has(self.oci)].exists_one(set, set) && !has(self.file)"
                  message: needs exactly one of builtin, configMap and oci
              candidate:
                type: object
                description: >-
                  Another version to run on the same snapshots. It writes nothing; status says
                  how its plans differ.
                properties:
                  builtin:
                    type: string
                    description: A plugin that comes with the host.
                  file:
                    type: string
                    description: A file beside the document. Only for documents in a folder.
                  configMap:
                    type: object
                    description: An entry of a ConfigMap's binaryData.
                    properties:
                      namespace:
                        type: string
                        description: The ConfigMap's namespace.
                      name:
                        type: string
                        description: The ConfigMap's name.
                      key:
                        type: string
                        description: The entry. It may be left out if there is only one.
                    required:
                    - namespace
                    - name
                  oci:
                    type: object
                    description: An artifact in a registry.
                    properties:
                      reference:
                        type: string
                        description: >-
                          REGISTRY/REPOSITORY:TAG, which is looked up again every minute, or
                          REGISTRY/REPOSITORY@DIGEST.
                      pullSecret:
                        type: object
                        description: A Secret of the type kubernetes.io/dockerconfigjson.
                        properties:
                          namespace:
                            type: string
                            description: Its namespace.
                          name:
                            type: string
                            description: Its name.
                        required:
                        - namespace
                        - name
                      caBundle:
                        type: string
                        description: Further certificate authorities to trust, in PEM.
                      plainHttp:
                        type: boolean
                        description: Use HTTP instead of HTTPS.
                    required:
                    - reference
                  digest:
                    type: string
                    description: What the component itself must hash to, as sha256:HEX.
                x-kubernetes-validations:
                - rule: "[has(self.builtin), has(self.configMap), has(self.oci)].exists_one(set, set) && !has(self.file)"
                  message: needs exactly one of builtin, configMap and oci
              config:
                type: object
                description: Handed to the plugin, which checks it.
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                type: object
                description: >-
                  Further members of the configuration, each with the name of a file that the
                  host offers. Not for secrets.
                additionalProperties:
                  type: string
              grant:
                type: object
                description: What the plugin may read and do. `trimtab inspect` prints what it asks for.
                properties:
                  namespaces:
                    type: array
                    items:
                      type: string
                    description: >-
                      Where the rules hold. Without this member, everywhere. A rule for a
                      cluster-scoped kind holds whatever the namespaces.
                  rules:
                    type: array
                    items:
                      description: Verbs on one kind or on one of its subresources.
                      type: object
                      properties:
                        apiGroup:
                          description: For example `apps`; empty for the core group; `*` for any.
                          type: string
                        kind:
                          description: For example `Deployment`; `*` for any.
                          type: string
                        subresource:
                          description: For example `status`. A rule for an object does not reach its subresources.
                          type: string
                        verbs:
                          description: "`watch` is reading from the cache, `get` a live read, and `query` any GET below the API group; the others are as in RBAC."
                          type: array
                          items:
                            description: A verb, as in RBAC.
                            type: string
                            enum:
                            - watch
                            - get
                            - create
                            - update
                            - patch
                            - delete
                            - list
                            - deletecollection
                            - query
                        namespaces:
                          description: Replaces the grant's namespaces for this rule.
                          type: array
                          items:
                            type: string
                      required:
                      - kind
                      - verbs
                    description: What is allowed. Rules add up.
                  signingKeys:
                    type: array
                    items:
                      type: string
                    description: The names of the host's signing keys that it may use.
              serviceAccount:
                type: object
                description: >-
                  Requests are made as this account, and it must be allowed to list and watch
                  what the plugin reads.
                properties:
                  namespace:
                    type: string
                    description: Its namespace.
                  name:
                    type: string
                    description: Its name.
                required:
                - namespace
                - name
              limits:
                type: object
                description: What the plugin may use.
                properties:
                  timeMs:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Wall time of one reconcile, in milliseconds.
                    maximum: 300000
                  memoryMiB:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Memory of one reconcile, in MiB.
                    maximum: 4096
                  reads:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Reads in one reconcile.
                    maximum: 200000
                  actions:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Actions in one plan.
                    maximum: 100000
                  requestsPerSecond:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Requests a second, over all keys.
                    maximum: 100000
                  workers:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Keys that each controller works on at once.
                    maximum: 1000
                  deletionsPerHour:
                    type: integer
                    format: int64
                    minimum: 1
                    description: >-
                      Deletes and evictions in an hour, over all keys. A plan with more than are left
                      is refused.
                    maximum: 100000000
                  retainedMiB:
                    type: integer
                    format: int64
                    minimum: 1
                    description: "What the host keeps between reconciles, over all keys, in MiB: half for reads, half for memos and outcomes."
                    maximum: 65536
              mode:
                type: string
                enum:
                - active
                - shadow
                - paused
                description: >-
                  In shadow mode the plugin runs, and what it would do is reported instead of
                  done.
                default: active
            description: What to run, and on which terms.
            required:
            - source
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
                description: The generation that this describes.
              conditions:
                type: array
                items:
                  description: A standard condition.
                  type: object
                  properties:
                    type:
                      description: Ready or Running.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    reason:
                      description: One word for the state.
                      type: string
                    message:
                      description: The state in a sentence.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                    observedGeneration:
                      description: The generation that this describes.
                      type: integer
                      format: int64
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                description: "Ready: the version in the spec is running. Running: some version is."
              digest:
                type: string
                description: Of the running component.
              version:
                type: string
                description: From the running component's manifest.
              lastError:
                type: string
                description: >-
                  Why the spec could not be loaded or, if it could, the running version's latest
                  problem.
              shadow:
                type: object
                properties:
                  plans:
                    type: integer
                    format: int64
                    minimum: 0
                    description: Plans made.
                  writes:
                    type: integer
                    format: int64
                    minimum: 0
                    description: Writes that they held, none of which was sent.
                  sample:
                    type: array
                    items:
                      type: string
                    description: The latest plans with writes.
                description: "In shadow mode: what the plugin would have done."
              candidate:
                type: object
                properties:
                  digest:
                    type: string
                    description: Of the candidate's component.
                  error:
                    type: string
                    description: Why the candidate could not be loaded.
                  compared:
                    type: integer
                    format: int64
                    minimum: 0
                    description: Snapshots that both versions ran on.
                  differed:
                    type: integer
                    format: int64
                    minimum: 0
                    description: Those on which their plans differed.
                  skipped:
                    type: integer
                    format: int64
                    minimum: 0
                    description: "Snapshots left out: the candidate was behind, its kinds had not synced, or it lacks that controller."
                  sample:
                    type: string
                    description: The latest difference.
                description: How the candidate's plans compare with those of the running version.
              lastGood:
                type: object
                properties:
                  source:
                    type: object
                    description: Where it came from, with its digest.
                    properties:
                      builtin:
                        type: string
                        description: A plugin that comes with the host.
                      file:
                        type: string
                        description: A file beside the document. Only for documents in a folder.
                      configMap:
                        type: object
                        description: An entry of a ConfigMap's binaryData.
                        properties:
                          namespace:
                            type: string
                            description: The ConfigMap's namespace.
                          name:
                            type: string
                            description: The ConfigMap's name.
                          key:
                            type: string
                            description: The entry. It may be left out if there is only one.
                        required:
                        - namespace
                        - name
                      oci:
                        type: object
                        description: An artifact in a registry.
                        properties:
                          reference:
                            type: string
                            description: >-
                              REGISTRY/REPOSITORY:TAG, which is looked up again every minute, or
                              REGISTRY/REPOSITORY@DIGEST.
                          pullSecret:
                            type: object
                            description: A Secret of the type kubernetes.io/dockerconfigjson.
                            properties:
                              namespace:
                                type: string
                                description: Its namespace.
                              name:
                                type: string
                                description: Its name.
                            required:
                            - namespace
                            - name
                          caBundle:
                            type: string
                            description: Further certificate authorities to trust, in PEM.
                          plainHttp:
                            type: boolean
                            description: Use HTTP instead of HTTPS.
                        required:
                        - reference
                      digest:
                        type: string
                        description: What the component itself must hash to, as sha256:HEX.
                  config:
                    type: object
                    description: What it was given.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - source
                description: The version to fall back on.
              rejected:
                type: object
                properties:
                  source:
                    type: object
                    description: Where it came from, with its digest.
                    properties:
                      builtin:
                        type: string
                        description: A plugin that comes with the host.
                      file:
                        type: string
                        description: A file beside the document. Only for documents in a folder.
                      configMap:
                        type: object
                        description: An entry of a ConfigMap's binaryData.
                        properties:
                          namespace:
                            type: string
                            description: The ConfigMap's namespace.
                          name:
                            type: string
                            description: The ConfigMap's name.
                          key:
                            type: string
                            description: The entry. It may be left out if there is only one.
                        required:
                        - namespace
                        - name
                      oci:
                        type: object
                        description: An artifact in a registry.
                        properties:
                          reference:
                            type: string
                            description: >-
                              REGISTRY/REPOSITORY:TAG, which is looked up again every minute, or
                              REGISTRY/REPOSITORY@DIGEST.
                          pullSecret:
                            type: object
                            description: A Secret of the type kubernetes.io/dockerconfigjson.
                            properties:
                              namespace:
                                type: string
                                description: Its namespace.
                              name:
                                type: string
                                description: Its name.
                            required:
                            - namespace
                            - name
                          caBundle:
                            type: string
                            description: Further certificate authorities to trust, in PEM.
                          plainHttp:
                            type: boolean
                            description: Use HTTP instead of HTTPS.
                        required:
                        - reference
                      digest:
                        type: string
                        description: What the component itself must hash to, as sha256:HEX.
                  config:
                    type: object
                    description: What it was given.
                    x-kubernetes-preserve-unknown-fields: true
                  cause:
                    type: string
                    description: How it failed.
                required:
                - source
                - cause
                description: A version that was rolled back. It is not tried again while the spec names it.
            description: What the host says about a plugin.
