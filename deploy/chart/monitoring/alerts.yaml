# These expect the scrape job to be named "trimtab", as the chart's ServiceMonitor names it.
groups:
  - name: trimtab
    rules:
      - alert: TrimtabDown
        expr: absent(up{job="trimtab"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Trimtab answers.
      - alert: TrimtabPluginHasNoLeader
        expr: max by (namespace, name) (leader_election_master_status{job="trimtab"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease {{ $labels.name }}, so its plugin is not running.
      - alert: TrimtabPluginNotReady
        expr: max by (namespace, plugin, state) (trimtab_plugin_info{job="trimtab", state!~"Active|Shadowing|Paused|Standby"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} is in the state {{ $labels.state }}. See `trimtab status`.
      - alert: TrimtabKindsUnreadable
        expr: max by (namespace, plugin) (trimtab_unreadable_kinds{job="trimtab"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} runs without some kinds. `trimtab status` names them.
      - alert: TrimtabClusterNotReady
        expr: min by (namespace, cluster) (trimtab_cluster_ready{job="trimtab"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The member cluster {{ $labels.cluster }} is not ready. The host's log says why.
      - alert: TrimtabDiscoveryStale
        expr: max by (namespace) (trimtab_stale_group_versions{job="trimtab"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An APIService does not answer, so no Namespace can be deleted. See `kubectl get apiservices`.
      - alert: TrimtabPluginTraps
        expr: sum by (namespace, plugin) (rate(trimtab_traps_total{job="trimtab"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps crashing or exceeding its limits.
      - alert: TrimtabPluginDenied
        expr: sum by (namespace, plugin) (rate(trimtab_denials_total{job="trimtab"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A plan of the plugin {{ $labels.plugin }} was refused. The log names the action.
      - alert: TrimtabKeysFailing
        expr: sum by (namespace, plugin) (trimtab_failing_keys{job="trimtab"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} cannot reconcile some objects. See `trimtab status`.
      - alert: TrimtabPluginNeverSettles
        expr: sum by (namespace, plugin) (rate(trimtab_slowed_total{job="trimtab"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps rewriting objects. Another controller may be undoing its work.
      - alert: TrimtabQueueSlow
        expr: histogram_quantile(0.99, sum by (namespace, plugin, le) (rate(workqueue_queue_duration_seconds_bucket{job="trimtab"}[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes wait more than 5 s for the plugin {{ $labels.plugin }}.
      - alert: TrimtabRequestsFailing
        expr: |-
          sum by (namespace, instance) (rate(rest_client_requests_total{job="trimtab", code!~"[23]..|40[049]|41.|422"}[5m]))
            / sum by (namespace, instance) (rate(rest_client_requests_total{job="trimtab"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of the requests of {{ $labels.instance }} are forbidden, throttled or fail.
