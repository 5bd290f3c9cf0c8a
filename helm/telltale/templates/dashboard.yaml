{{- if .Values.monitoring.dashboard }}
{{- $metadata := include "telltale.metadata" (list . "dashboard") | fromYaml }}
{{- $forSidecar := dict "labels" .Values.monitoring.dashboardLabels "annotations" .Values.monitoring.dashboardAnnotations -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- mergeOverwrite $metadata $forSidecar | toYaml | nindent 2 }}
data:
  telltale.json: {{ .Files.Get "files/dashboard.json" | replace "http://localhost:4000/ui" (.Values.monitoring.pageUrl | default "http://localhost:4000/ui") | fromJson | toJson | quote }}
{{- end }}
