{{- $webhooks := .Values.webhooks | default dict }}
{{- if $webhooks.enabled }}
{{- $name := printf "%s-webhooks" (include "trimtab.name" .) }}
{{- if not .Values.rbac.user }}
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" (dict "root" . "name" $name) }}
spec:
  selector:
    {{- include "trimtab.labels" . | nindent 4 }}
  ports:
    - {port: 443, targetPort: webhooks}
{{- end }}

{{- /* The configurations are named after plugins, which are not known in advance. */}}
{{- $kinds := list "validatingwebhookconfigurations" "mutatingwebhookconfigurations" }}
{{- $rules := list (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" $kinds "verbs" (list "list" "create" "update" "delete")) }}
{{- with $webhooks.conversions }}
  {{- $rules = append $rules (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" . "verbs" (list "get" "patch")) }}
{{- end }}
{{- include "trimtab.role" (dict "root" . "name" $name "namespace" "-" "rules" $rules) }}

{{- if not $webhooks.certificateSecret }}
{{- /* The host fills it. A right to create Secrets could not be limited to this one. */}}
---
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" (dict "root" . "name" (printf "%s-tls" $name)) }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list (printf "%s-tls" $name)) "verbs" (list "get" "update") }}
{{- include "trimtab.role" (dict "root" . "name" $name "namespace" .Release.Namespace "rules" (list $rule)) }}
{{- end }}
{{- end }}
