{{- range $plugin := .Values.controllers }}
{{- $name := printf "%s-plugin-%s" (include "trimtab.name" $) $plugin }}
{{- $needs := include "trimtab.needs" (dict "root" $ "plugin" $plugin) | fromYaml }}
{{- if $.Values.useServiceAccountCredentials }}
{{- $account := dict "kind" "ServiceAccount" "name" (printf "trimtab-plugin-%s" $plugin) "namespace" $.Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" (dict "root" $ "name" $account.name) }}
automountServiceAccountToken: false
{{- include "trimtab.roles" (dict "root" $ "name" $name "needs" $needs "subject" $account) }}
{{- /* The cache is shared, so the host fills it in its own name. */}}
{{- $reads := dict }}
{{- range $kind, $rules := $needs }}
  {{- $watched := list }}
  {{- range $rules }}
    {{- if has "watch" .verbs }}{{ $watched = append $watched (set (omit . "verbs") "verbs" (list "list" "watch")) }}{{ end }}
  {{- end }}
  {{- $_ := set $reads $kind $watched }}
{{- end }}
{{- include "trimtab.roles" (dict "root" $ "name" (printf "%s-cache" $name) "needs" $reads) }}
{{- else }}
{{- include "trimtab.roles" (dict "root" $ "name" $name "needs" $needs) }}
{{- end }}
{{- end }}
