# Made from monitoring/alerts.ts by `npm run generate`.
groups:
  - name: telltale
    rules:
      - alert: TelltaleSilentEmptyRateHigh
        expr: sum by (namespace, model, deployment) (increase(telltale_empty_replies_total{job="telltale"}[10m])) / sum by (namespace, model, deployment) (increase(telltale_attempts_total{job="telltale",result=~"ok|unusable"}[10m])) > 0.05 and sum by (namespace, model, deployment) (increase(telltale_empty_replies_total{job="telltale"}[10m])) >= 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A deployment often answers 200 with nothing in it.
          description: '{{ $value | humanizePercentage }} of the replies of {{ $labels.model }} on {{ $labels.deployment }} have no answer and no call.'
          runbook_url: docs/runbook.md#telltalesilentemptyratehigh
      - alert: TelltaleEmptyRepliesReachUsers
        expr: sum by (namespace, model, cause) (increase(telltale_empty_replies_total{job="telltale",outcome="delivered"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Clients get replies with no answer.
          description: Empty replies of {{ $labels.model }} were delivered, for the cause {{ $labels.cause }}.
          runbook_url: docs/runbook.md#telltaleemptyrepliesreachusers
      - alert: TelltaleToolCallsDropped
        expr: sum by (namespace, model, deployment) (increase(telltale_findings_total{job="telltale",kind="tool_call_dropped",action!="retried"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Tool calls are lost, and no retry replaces them.
          description: Calls of {{ $labels.model }} on {{ $labels.deployment }} could be neither repaired nor retried.
          runbook_url: docs/runbook.md#telltaletoolcallsdropped
      - alert: TelltaleInvalidReplyRateHigh
        expr: sum by (namespace, model, deployment) (increase(telltale_findings_total{job="telltale",kind=~"schema_violation|invalid_json|tool_choice_ignored|tool_arguments_invalid",action!="repaired"}[10m])) / sum by (namespace, model, deployment) (increase(telltale_attempts_total{job="telltale",result=~"ok|unusable"}[10m])) > 0.05 and sum by (namespace, model, deployment) (increase(telltale_findings_total{job="telltale",kind=~"schema_violation|invalid_json|tool_choice_ignored|tool_arguments_invalid",action!="repaired"}[10m])) >= 5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A deployment often breaks the schema or the tool_choice of a request.
          description: '{{ $value | humanizePercentage }} of the replies of {{ $labels.model }} on {{ $labels.deployment }} are invalid.'
          runbook_url: docs/runbook.md#telltaleinvalidreplyratehigh
      - alert: TelltaleErrorRateHigh
        expr: sum by (namespace, model) (increase(telltale_requests_total{job="telltale",outcome="failed"}[10m])) / sum by (namespace, model) (increase(telltale_requests_total{job="telltale",outcome!~"rejected|cancelled"}[10m])) > 0.05 and sum by (namespace, model) (increase(telltale_requests_total{job="telltale",outcome="failed"}[10m])) >= 5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Requests fail despite retries and fallbacks.
          description: '{{ $value | humanizePercentage }} of the requests for {{ $labels.model }} end in an error.'
          runbook_url: docs/runbook.md#telltaleerrorratehigh
      - alert: TelltaleModelOnFallback
        expr: sum by (namespace, model) (increase(telltale_fallbacks_total{job="telltale"}[5m])) / sum by (namespace, model) (increase(telltale_requests_total{job="telltale",outcome!~"failed|rejected|cancelled"}[5m])) > 0.5 and sum by (namespace, model) (increase(telltale_fallbacks_total{job="telltale"}[5m])) >= 5
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A fallback answers most or all of the requests for a model.
          description: '{{ $value | humanizePercentage }} of the answers for {{ $labels.model }} come from another model.'
          runbook_url: docs/runbook.md#telltalemodelonfallback
      - alert: TelltaleBackendRefusesCredentials
        expr: sum by (namespace, model, deployment) (increase(telltale_backend_auth_failures_total{job="telltale"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A backend refuses the gateway's credentials.
          description: '{{ $labels.model }} on {{ $labels.deployment }} has answered 401 or 403.'
          runbook_url: docs/runbook.md#telltalebackendrefusescredentials
      - alert: TelltaleDeploymentResting
        expr: max by (namespace, model, deployment) (max_over_time(telltale_deployment_endpoints{job="telltale",state!="serving"}[2m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An address of a deployment keeps failing.
          description: An address of {{ $labels.model }} on {{ $labels.deployment }} has been ejected or failing for ten minutes.
          runbook_url: docs/runbook.md#telltaledeploymentresting
      - alert: TelltaleDeploymentDegraded
        expr: max by (namespace, model, deployment, kind) (telltale_deployment_degraded{job="telltale"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A deployment answers worse than its peers.
          description: "{{ $labels.model }} on {{ $labels.deployment }} has the finding {{ $labels.kind }} far more often than the model's other deployments."
          runbook_url: docs/runbook.md#telltaledeploymentdegraded
      - alert: TelltaleModelDown
        expr: sum by (namespace, model) (telltale_deployment_endpoints{job="telltale",state="serving"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Every deployment of a model is down.
          description: No replica has a healthy deployment of {{ $labels.model }}.
          runbook_url: docs/runbook.md#telltalemodeldown
      - alert: TelltaleRedisDown
        expr: min by (namespace, job) (telltale_redis_up{job="telltale"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Redis is unavailable.
          description: A replica of {{ $labels.job }} cannot use Redis, so it enforces limits by its own counts only.
          runbook_url: docs/runbook.md#telltaleredisdown
      - alert: TelltaleRedisDataLost
        expr: sum by (namespace, job) (increase(telltale_state_losses_total{job="telltale"}[1h])) > 0
        labels:
          severity: critical
        annotations:
          summary: Redis has lost its data.
          description: The generated keys, teams, usage and spent budgets of {{ $labels.job }} are gone.
          runbook_url: docs/runbook.md#telltaleredisdatalost
      - alert: TelltaleStateFileNotWritable
        expr: min by (namespace, job) (telltale_state_file_writable{job="telltale"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The state file cannot be written.
          description: '{{ $labels.job }} refuses changes to keys and teams, and a restart would lose its recent usage.'
          runbook_url: docs/runbook.md#telltalestatefilenotwritable
      - alert: TelltaleConfigReloadFailed
        expr: min by (namespace, job) (telltale_config_last_reload_successful{job="telltale"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The config file is refused.
          description: '{{ $labels.job }} serves an older config, and would not start again with this one.'
          runbook_url: docs/runbook.md#telltaleconfigreloadfailed
      - alert: TelltaleDown
        expr: absent(up{job="telltale"}) or max by (namespace, job) (up{job="telltale"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No gateway is scraped.
          description: No replica of {{ $labels.job }} answers Prometheus, so the other alerts cannot fire.
          runbook_url: docs/runbook.md#telltaledown
