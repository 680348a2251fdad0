{{- /* After an upgrade with --reuse-values, the value may be missing. */}}
{{- $enabled := toString (.Values.flowSchemas).enabled }}
{{- if or (eq $enabled "true") (and (ne $enabled "false") (empty .Values.namespaces)) }}
{{- $name := include "trimtab.name" . }}
{{- $host := dict "kind" "ServiceAccount" "serviceAccount" (dict "namespace" .Release.Namespace "name" $name) }}
{{- if .Values.rbac.user }}{{ $host = dict "kind" "User" "user" (dict "name" .Values.rbac.user) }}{{ end }}
{{- $all := list $host }}
{{- if .Values.useServiceAccountCredentials }}
{{- range .Values.controllers }}
  {{- $account := dict "namespace" $.Release.Namespace "name" (printf "trimtab-plugin-%s" .) }}
  {{- $all = append $all (dict "kind" "ServiceAccount" "serviceAccount" $account) }}
{{- end }}
{{- end }}
# The priority levels that kube-controller-manager has, so that a renewal never waits behind the host's own writes.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "trimtab.metadata" (dict "root" . "name" (printf "%s-leases" $name) "namespace" "-") }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        {{- list $host | toYaml | nindent 8 }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ quote .Release.Namespace }}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "trimtab.metadata" (dict "root" . "name" (printf "%s-controllers" $name) "namespace" "-") }}
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 810
  # As one flow, a busy host cannot crowd out the scheduler, which shares this level.
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        {{- toYaml $all | nindent 8 }}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
