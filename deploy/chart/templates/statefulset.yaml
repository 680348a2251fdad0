{{- if not .Values.rbac.user }}
{{- include "trimtab.check" . }}
{{- $name := include "trimtab.name" . }}
{{- $webhooks := .Values.webhooks | default dict }}
# A StatefulSet, because its Pods come from a controller that Trimtab does not replace. It keeps no state.
apiVersion: apps/v1
kind: StatefulSet
{{ include "trimtab.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  # The Service need not exist.
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "trimtab.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "trimtab.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- with .Values.signaturePolicy }}
      {{- /* In the Pod itself, so that a change restarts the host, and no ConfigMap can weaken it. */}}
      {{- $policy := merge (dict "apiVersion" "trimtab.dev/v1alpha1" "kind" "SignaturePolicy") . }}
      {{- $_ := set $annotations "trimtab.dev/signature-policy" (toJson $policy) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # The cluster's DNS needs ReplicaSets and EndpointSlices, so the node's is used.
      dnsPolicy: Default
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- range $id, $value := pick .Values "runAsUser" "runAsGroup" }}
        {{- if not (kindIs "invalid" $value) }}
        {{ $id }}: {{ int64 $value }}
        {{- end }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trimtab
          {{- with .Values.image }}
          image: {{ ternary (printf "%s:%s" .repository (.tag | default $.Chart.AppVersion)) (printf "%s@%s" .repository .digest) (empty .digest) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            {{- with .Values.controllers }}
            - --controllers={{ join "," . }}
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --plugin-objects={{ include "trimtab.pluginObjects" . }}
            - --leader-elect-resource-namespace={{ .Release.Namespace }}
            - --leader-elect-resource-name={{ $name }}
            {{- if .Values.useServiceAccountCredentials }}
            - --use-service-account-credentials
            - --service-account-namespace={{ .Release.Namespace }}
            {{- end }}
            - {{ printf "--listen=%s:%d" .Values.listen.address (int .Values.listen.port) | quote }}
            - --logging-format={{ .Values.logFormat }}
            {{- if $webhooks.enabled }}
            - {{ printf "--webhook-listen=%s:%d" .Values.listen.address (int $webhooks.port) | quote }}
            - --webhook-service={{ .Release.Namespace }}/{{ $name }}-webhooks
            - --webhook-owner={{ printf "%s/%s" .Release.Namespace $name | sha256sum | trunc 8 | printf "%s-%s" $name }}
            {{- if $webhooks.certificateSecret }}
            - --webhook-cert-dir=/etc/trimtab/webhooks
            {{- end }}
            {{- end }}
            {{- if .Values.signaturePolicy }}
            - --signature-policy=/etc/trimtab/signatures/policy.json
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or .Values.apiServer.host .Values.extraEnv }}
          env:
            {{- if .Values.apiServer.host }}
            - {name: KUBERNETES_SERVICE_HOST, value: {{ quote .Values.apiServer.host }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ quote .Values.apiServer.port }}}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.listen.port }}}
            {{- if $webhooks.enabled }}
            - {name: webhooks, containerPort: {{ $webhooks.port }}}
          # The API server needs a moment to stop calling a replica that is leaving.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/trimtab}
            {{- if .Values.signaturePolicy }}
            - {name: signatures, mountPath: /etc/trimtab/signatures, readOnly: true}
            {{- end }}
            {{- if and $webhooks.enabled $webhooks.certificateSecret }}
            - {name: webhooks, mountPath: /etc/trimtab/webhooks, readOnly: true}
            {{- end }}
      volumes:
        - {name: cache, emptyDir: {}}
        {{- if .Values.signaturePolicy }}
        - name: signatures
          downwardAPI:
            items: [{path: policy.json, fieldRef: {fieldPath: "metadata.annotations['trimtab.dev/signature-policy']"}}]
        {{- end }}
        {{- if and $webhooks.enabled $webhooks.certificateSecret }}
        - {name: webhooks, secret: {secretName: {{ quote $webhooks.certificateSecret }}}}
        {{- end }}
      nodeSelector:
        {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations:
        {{- with .Values.tolerations }}{{ toYaml . | nindent 8 }}{{ end }}
        {{- if .Values.hostNetwork }}
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - {key: node.kubernetes.io/network-unavailable, operator: Exists}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "trimtab.labels" . | nindent 20 }}
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "trimtab.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  # A host that is down may be the one that would update this budget.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "trimtab.labels" . | nindent 6 }}
{{- end }}
{{- end }}
