apiVersion: v1
kind: ConfigMap
metadata: {{- include "telltale.metadata" (list . "gateway") | nindent 2 }}
data:
  config.yaml: | {{- include "telltale.config" . | nindent 4 }}
  {{- range $path, $text := .Values.files }}
  {{ include "telltale.fileKey" $path | quote }}: {{ toJson $text }}
  {{- end }}
