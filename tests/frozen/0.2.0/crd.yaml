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
                        description: >-
                          The entry. It may be left out if there is only one. If its name ends in .gz, it
                          is compressed with gzip.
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
                        description: >-
                          The entry. It may be left out if there is only one. If its name ends in .gz, it
                          is compressed with gzip.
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
                          description: "`watch` is reading from the cache, `get` a live read, and `query` any GET below the API group. `validate`, `mutate` and `convert` allow webhooks. The others are as in RBAC."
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
                            - validate
                            - mutate
                            - convert
                        namespaces:
                          description: Replaces the grant's namespaces for this rule.
                          type: array
                          items:
                            type: string
                        clusters:
                          description: >-
                            The member clusters in which this rule holds, or `*` for all. Without this
                            member, it holds in the host's own.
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
                  http:
                    type: array
                    items:
                      description: HTTP requests that are allowed, and how the host sends them.
                      type: object
                      properties:
                        url:
                          description: >-
                            The scheme, host, port and start of the path. The host NAME.NAMESPACE.svc is a
                            Service, and `*` is any one label.
                          type: string
                        methods:
                          description: The methods.
                          type: array
                          items:
                            description: An HTTP method.
                            type: string
                            enum:
                            - GET
                            - HEAD
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                        addresses:
                          description: >-
                            The ranges that a host name may resolve to, such as `10.0.0.0/8`. By default,
                            public addresses.
                          type: array
                          items:
                            type: string
                        credentials:
                          description: What the host logs in with.
                          type: object
                          properties:
                            header:
                              description: A header with a fixed value.
                              type: object
                              properties:
                                name:
                                  description: For example `Authorization`.
                                  type: string
                                prefix:
                                  description: What goes before the value, such as `Bearer` and a space.
                                  type: string
                                value:
                                  description: The value.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                              required:
                              - name
                              - value
                            basic:
                              description: HTTP's basic authentication.
                              type: object
                              properties:
                                username:
                                  description: The name.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                                password:
                                  description: The password.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                              required:
                              - username
                              - password
                            oauth2:
                              description: A bearer token from OAuth2's client credentials grant.
                              type: object
                              properties:
                                tokenUrl:
                                  description: Where tokens are issued.
                                  type: string
                                clientId:
                                  description: The client's name.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                                clientSecret:
                                  description: Its password.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                                scopes:
                                  description: What the token is to allow.
                                  type: array
                                  items:
                                    type: string
                              required:
                              - tokenUrl
                              - clientId
                              - clientSecret
                            registryToken:
                              description: A bearer token for what a container registry's challenge asks.
                              type: object
                              properties:
                                tokenUrl:
                                  description: Where tokens are issued. The realm that the registry names is not used.
                                  type: string
                                basic:
                                  description: Without this member, tokens are asked for anonymously.
                                  type: object
                                  properties:
                                    username:
                                      description: The name.
                                      type: object
                                      properties:
                                        secret:
                                          description: An entry of a Secret.
                                          type: object
                                          properties:
                                            namespace:
                                              description: The Secret's namespace.
                                              type: string
                                            name:
                                              description: Its name.
                                              type: string
                                            key:
                                              description: The entry's key.
                                              type: string
                                          required:
                                          - namespace
                                          - name
                                          - key
                                        file:
                                          description: The name of a file that the host offers with `--credential-file`.
                                          type: string
                                        text:
                                          description: The value itself, unless it is a secret.
                                          type: string
                                    password:
                                      description: The password.
                                      type: object
                                      properties:
                                        secret:
                                          description: An entry of a Secret.
                                          type: object
                                          properties:
                                            namespace:
                                              description: The Secret's namespace.
                                              type: string
                                            name:
                                              description: Its name.
                                              type: string
                                            key:
                                              description: The entry's key.
                                              type: string
                                          required:
                                          - namespace
                                          - name
                                          - key
                                        file:
                                          description: The name of a file that the host offers with `--credential-file`.
                                          type: string
                                        text:
                                          description: The value itself, unless it is a secret.
                                          type: string
                                  required:
                                  - username
                                  - password
                              required:
                              - tokenUrl
                            serviceAccountToken:
                              description: A bearer token of a service account, for another audience than the API server.
                              type: object
                              properties:
                                namespace:
                                  description: The account's namespace.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                audience:
                                  description: Whom the token is for.
                                  type: string
                              required:
                              - namespace
                              - name
                              - audience
                            awsSigV4:
                              description: AWS Signature Version 4.
                              type: object
                              properties:
                                region:
                                  description: For example `eu-west-1`.
                                  type: string
                                service:
                                  description: For example `ec2`.
                                  type: string
                                accessKeyId:
                                  description: The key's id.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                                secretAccessKey:
                                  description: The key.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                                sessionToken:
                                  description: For a temporary key.
                                  type: object
                                  properties:
                                    secret:
                                      description: An entry of a Secret.
                                      type: object
                                      properties:
                                        namespace:
                                          description: The Secret's namespace.
                                          type: string
                                        name:
                                          description: Its name.
                                          type: string
                                        key:
                                          description: The entry's key.
                                          type: string
                                      required:
                                      - namespace
                                      - name
                                      - key
                                    file:
                                      description: The name of a file that the host offers with `--credential-file`.
                                      type: string
                                    text:
                                      description: The value itself, unless it is a secret.
                                      type: string
                              required:
                              - region
                              - service
                              - accessKeyId
                              - secretAccessKey
                        clientCertificate:
                          description: What the host shows in the TLS handshake.
                          type: object
                          properties:
                            certificate:
                              description: The chain, in PEM.
                              type: object
                              properties:
                                secret:
                                  description: An entry of a Secret.
                                  type: object
                                  properties:
                                    namespace:
                                      description: The Secret's namespace.
                                      type: string
                                    name:
                                      description: Its name.
                                      type: string
                                    key:
                                      description: The entry's key.
                                      type: string
                                  required:
                                  - namespace
                                  - name
                                  - key
                                file:
                                  description: The name of a file that the host offers with `--credential-file`.
                                  type: string
                                text:
                                  description: The value itself, unless it is a secret.
                                  type: string
                            key:
                              description: The key, in PEM.
                              type: object
                              properties:
                                secret:
                                  description: An entry of a Secret.
                                  type: object
                                  properties:
                                    namespace:
                                      description: The Secret's namespace.
                                      type: string
                                    name:
                                      description: Its name.
                                      type: string
                                    key:
                                      description: The entry's key.
                                      type: string
                                  required:
                                  - namespace
                                  - name
                                  - key
                                file:
                                  description: The name of a file that the host offers with `--credential-file`.
                                  type: string
                                text:
                                  description: The value itself, unless it is a secret.
                                  type: string
                          required:
                          - certificate
                          - key
                        caBundle:
                          description: The only authorities to trust, in PEM. By default, the system's.
                          type: object
                          properties:
                            secret:
                              description: An entry of a Secret.
                              type: object
                              properties:
                                namespace:
                                  description: The Secret's namespace.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                key:
                                  description: The entry's key.
                                  type: string
                              required:
                              - namespace
                              - name
                              - key
                            file:
                              description: The name of a file that the host offers with `--credential-file`.
                              type: string
                            text:
                              description: The value itself, unless it is a secret.
                              type: string
                        timeoutMs:
                          description: How long a request may take. By default, 10,000.
                          type: integer
                          format: int64
                          minimum: 1
                          maximum: 300000
                        maxResponseKiB:
                          description: How large an answer's body may be. By default, 1,024.
                          type: integer
                          format: int64
                          minimum: 1
                          maximum: 16384
                        requestsPerSecond:
                          description: Requests a second, over all keys. By default, 20.
                          type: integer
                          format: int64
                          minimum: 1
                          maximum: 10000
                      required:
                      - url
                      - methods
                    description: >-
                      The HTTP requests that it may make. The first rule that allows a request says
                      how it is sent.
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
              clusters:
                type: object
                description: >-
                  Runs the plugin in each member cluster that this picks, and not in the host's
                  own.
                properties:
                  matchLabels:
                    type: object
                    description: Labels that a cluster must have.
                    additionalProperties:
                      type: string
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: How it is tested.
                          type: string
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                        values:
                          description: For In and NotIn.
                          type: array
                          items:
                            type: string
                      required:
                      - key
                      - operator
                    description: Further tests that it must pass.
              replacesFieldManagers:
                type: array
                items:
                  type: string
                description: >-
                  Field managers of an earlier operator. Before each apply that it sends, the
                  plugin takes over their fields.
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
                    description: >-
                      Memory of one reconcile, in MiB. Above 256, it also raises the size of a plan,
                      to an eighth of itself.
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
                  series:
                    type: integer
                    format: int64
                    minimum: 1
                    description: Series of the plugin's own metrics.
                    maximum: 1000000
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
              clusters:
                type: array
                items:
                  description: How a plugin is doing in one member cluster.
                  type: object
                  properties:
                    name:
                      description: The cluster's name.
                      type: string
                    running:
                      description: Whether the plugin's keys are being run there.
                      type: boolean
                    message:
                      description: Its state there, in a sentence.
                      type: string
                  required:
                  - name
                  - running
                  - message
                description: "With `clusters` in the spec: how it is doing in each of them."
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
                            description: >-
                              The entry. It may be left out if there is only one. If its name ends in .gz, it
                              is compressed with gzip.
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
                            description: >-
                              The entry. It may be left out if there is only one. If its name ends in .gz, it
                              is compressed with gzip.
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
