{{- if .Values.serviceMonitor.enabled }}
{{- if .Values.rbac.user }}{{ fail "serviceMonitor: with rbac.user there is no workload to select, and the static Pods listen on loopback; to scrape them, give them --listen=0.0.0.0:10273, and Prometheus a job named trimtab for that port of their nodes" }}{{ end }}
# Only Prometheus uses this Service.
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" (dict "root" .) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: {{ .Values.listen.port }}, targetPort: http}
  selector:
    {{- include "trimtab.labels" . | nindent 4 }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "trimtab.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  endpoints:
    - {port: http, interval: {{ quote .Values.serviceMonitor.interval }}}
  selector:
    matchLabels:
      {{- include "trimtab.labels" . | nindent 6 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "trimtab.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (dict "root" . "name" (printf "%s-dashboard" (include "trimtab.name" .)) "labels" .Values.dashboard.labels) }}
data:
  trimtab.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
