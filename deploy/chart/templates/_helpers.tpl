{{- define "trimtab.name" -}}
{{ ternary .Release.Name (printf "%s-trimtab" .Release.Name) (contains "trimtab" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "trimtab.labels" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, and optionally a name, a namespace and further labels. The namespace "-" is none. */}}
{{- define "trimtab.metadata" -}}
metadata:
  name: {{ .name | default (include "trimtab.name" .root) | quote }}
  {{- if ne (.namespace | default "") "-" }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "trimtab.labels" .root | nindent 4 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{- define "trimtab.pluginObjects" -}}
{{ ternary (empty .Values.namespaces) .Values.pluginObjects.enabled (eq (toString .Values.pluginObjects.enabled) "auto") }}
{{- end }}

{{/* Who the host is to the API server. */}}
{{- define "trimtab.subject" -}}
{{- if .Values.rbac.user -}}
{{ dict "apiGroup" "rbac.authorization.k8s.io" "kind" "User" "name" .Values.rbac.user | toYaml }}
{{- else -}}
{{ dict "kind" "ServiceAccount" "name" (include "trimtab.name" .) "namespace" .Release.Namespace | toYaml }}
{{- end }}
{{- end }}

{{/* A built-in plugin's rules: under "Role" for namespaced kinds, and under "ClusterRole" for the others. */}}
{{- define "trimtab.needs" -}}
{{- $file := .root.Files.Get (printf "builtins/%s.yaml" .plugin) }}
{{- if not $file }}
  {{- $known := list }}
  {{- range $path, $_ := .root.Files.Glob "builtins/*.yaml" }}{{ $known = append $known (base $path | trimSuffix ".yaml") }}{{ end }}
  {{- fail (printf "controllers: %q is not built in; choose from %s" .plugin (join ", " $known)) }}
{{- end }}
{{- $needs := dict "Role" list "ClusterRole" list }}
{{- range splitList "\n---\n" $file }}
  {{- $role := fromYaml . }}
  {{- $_ := set $needs $role.kind $role.rules }}
{{- end }}
{{- toYaml $needs }}
{{- end }}

{{/* One role and its binding, if there are rules. The namespace "-" makes them cluster-wide. */}}
{{- define "trimtab.role" }}
{{- if .rules }}
{{- $kind := ternary "ClusterRole" "Role" (eq .namespace "-") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "trimtab.metadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "trimtab.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name | quote }}}
subjects:
  {{- list (.subject | default (include "trimtab.subject" .root | fromYaml)) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{/* Grants "needs" wherever the host works. */}}
{{- define "trimtab.roles" }}
{{- $everywhere := ternary (concat .needs.ClusterRole .needs.Role) .needs.ClusterRole (empty .root.Values.namespaces) }}
{{- include "trimtab.role" (dict "root" .root "name" .name "subject" .subject "namespace" "-" "rules" $everywhere) }}
{{- range .root.Values.namespaces }}
{{- include "trimtab.role" (dict "root" $.root "name" $.name "subject" $.subject "namespace" . "rules" $.needs.Role) }}
{{- end }}
{{- end }}

{{/* Refuses values with which the host would wait for itself, or lack rights. Writing a status marks a kind's owner. */}}
{{- define "trimtab.check" }}
{{- $rules := .Values.rbac.extraRules }}
{{- range .Values.controllers }}
  {{- $rules = concat $rules (include "trimtab.needs" (dict "root" $ "plugin" .) | fromYaml).Role }}
{{- end }}
{{- $resources := list }}
{{- range $rules }}{{ if has "apps" .apiGroups }}{{ $resources = concat $resources .resources }}{{ end }}{{ end }}
{{- if has "statefulsets/status" $resources }}
  {{- fail "a host that controls StatefulSets cannot be started by one; run it as a static Pod, and set rbac.user" }}
{{- end }}
{{- if and (has "daemonsets/status" $resources) .Values.networkNeedsDaemonSets (not (and .Values.hostNetwork .Values.apiServer.host)) }}
  {{- fail "a host that controls DaemonSets cannot wait for the network that they provide; set hostNetwork=true and apiServer.host, or networkNeedsDaemonSets=false if yours needs none" }}
{{- end }}
{{- if and (not .Values.controllers) (eq (include "trimtab.pluginObjects" .) "false") }}
  {{- fail "there is nothing to run; set controllers, or pluginObjects.enabled=true" }}
{{- end }}
{{- range .Values.extraArgs }}
  {{- if regexMatch "^(-n|--(controllers|namespace|plugin-objects|listen|use-service-account-credentials|service-account-namespace|leader-elect(-resource-name(space)?)?))(=|$)" . }}
    {{- fail (printf "extraArgs: the chart decides %s, so that the roles and probes match; use its values instead" .) }}
  {{- end }}
{{- end }}
{{- end }}
