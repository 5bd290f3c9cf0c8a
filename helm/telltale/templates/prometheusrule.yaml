{{- $setting := .Values.monitoring.rules }}
{{- /* Without the ServiceMonitor, the rules would see no gateway and say that it is down. */}}
{{- $scraped := include "telltale.monitors" (list . .Values.monitoring.serviceMonitor "ServiceMonitor") }}
{{- if and (eq (toString $setting) "auto") (or .Values.demo.enabled (not $scraped)) }}
  {{- $setting = false }}
{{- end }}
{{- if include "telltale.monitors" (list . $setting "PrometheusRule") }}
{{- $metadata := include "telltale.metadata" (list . "gateway") | fromYaml }}
{{- $thisRelease := printf `job="%s",namespace="%s"` (include "telltale.name" .) .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- mergeOverwrite $metadata (dict "labels" .Values.monitoring.labels) | toYaml | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace `job="telltale"` $thisRelease | replace "runbook_url: docs/runbook.md" (print "runbook_url: " .Values.monitoring.runbookUrl) | nindent 2 }}
{{- end }}
