{{- if include "telltale.monitors" (list . .Values.monitoring.serviceMonitor "ServiceMonitor") }}
{{- $metadata := include "telltale.metadata" (list . "gateway") | fromYaml -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- mergeOverwrite $metadata (dict "labels" .Values.monitoring.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "telltale.selector" (list . "gateway") | nindent 6 }}
  endpoints:
    - { port: http, path: /metrics, interval: {{ .Values.monitoring.interval }} }
{{- end }}
