{{- $name := include "trimtab.name" . }}
{{- $objects := eq (include "trimtab.pluginObjects" .) "true" }}
{{- $core := list "" }}
{{- if not .Values.rbac.user }}
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" (dict "root" .) }}
{{- end }}

{{- /* Each plugin has a Lease. The names of Plugin objects are not known in advance, and a create has none. */}}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $renew := merge (dict "verbs" (list "get" "update")) $leases }}
{{- $leaseNames := list }}
{{- $accounts := list }}
{{- range .Values.controllers }}
  {{- $leaseNames = append $leaseNames (printf "%s-%s" $name .) }}
  {{- $accounts = append $accounts (printf "trimtab-plugin-%s" .) }}
{{- end }}
{{- if and $leaseNames (not $objects) }}{{ $_ := set $renew "resourceNames" $leaseNames }}{{ end }}
{{- $own := list (merge (dict "verbs" (list "create")) $leases) $renew }}
{{- if and $accounts .Values.useServiceAccountCredentials }}
  {{- $own = append $own (dict "apiGroups" $core "resources" (list "serviceaccounts") "resourceNames" $accounts "verbs" (list "impersonate")) }}
{{- end }}
{{- include "trimtab.role" (dict "root" . "name" $name "namespace" .Release.Namespace "rules" $own) }}

{{- include "trimtab.roles" (dict "root" . "name" (printf "%s-extra" $name) "needs" (dict "ClusterRole" list "Role" .Values.rbac.extraRules)) }}

{{- if $objects }}
{{- $follow := dict "apiGroups" (list "trimtab.dev") "resources" (list "plugins") "verbs" (list "list" "watch") }}
{{- $report := dict "apiGroups" (list "trimtab.dev") "resources" (list "plugins/status") "verbs" (list "patch") }}
{{- include "trimtab.role" (dict "root" . "name" (printf "%s-objects" $name) "namespace" "-" "rules" (list $follow $report)) }}

{{- /* The Events of cluster-scoped objects go to `default`. */}}
{{- $rules := dict "default" (list (dict "apiGroups" $core "resources" (list "events") "verbs" (list "create" "patch"))) }}
{{- range .Values.pluginObjects.configMapNamespaces }}
  {{- $rule := dict "apiGroups" $core "resources" (list "configmaps") "verbs" (list "get" "list" "watch") }}
  {{- $_ := set $rules . (append (get $rules . | default list) $rule) }}
{{- end }}
{{- range concat .Values.pluginObjects.pullSecrets (.Values.pluginObjects.credentialSecrets | default list) }}
  {{- $rule := dict "apiGroups" $core "resources" (list "secrets") "resourceNames" (list .name) "verbs" (list "get") }}
  {{- $_ := set $rules .namespace (append (get $rules .namespace | default list) $rule) }}
{{- end }}
{{- range .Values.pluginObjects.serviceAccounts }}
  {{- $rule := dict "apiGroups" $core "resources" (list "serviceaccounts") "resourceNames" (list .name) "verbs" (list "impersonate") }}
  {{- $_ := set $rules .namespace (append (get $rules .namespace | default list) $rule) }}
{{- end }}
{{- range $namespace, $here := $rules }}
{{- include "trimtab.role" (dict "root" $ "name" (printf "%s-objects" $name) "namespace" $namespace "rules" $here) }}
{{- end }}
{{- end }}
