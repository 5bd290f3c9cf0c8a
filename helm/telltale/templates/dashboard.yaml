{{- if .Values.monitoring.dashboard }}
{{- $metadata := include "telltale.metadata" (list . "dashboard") | fromYaml }}
{{- $forSidecar := dict "labels" .Values.monitoring.dashboardLabels "annotations" .Values.monitoring.dashboardAnnotations -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- mergeOverwrite $metadata $forSidecar | toYaml | nindent 2 }}
data:
  telltale.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
