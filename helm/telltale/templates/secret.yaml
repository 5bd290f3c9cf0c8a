{{- /* What was made at random is read back from the cluster, so that an upgrade keeps it. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "telltale.name" .)).data | default dict -}}
apiVersion: v1
kind: Secret
metadata: {{- include "telltale.metadata" (list . "gateway") | nindent 2 }}
data:
  {{- if and .Values.auth.enabled (not .Values.auth.existingSecret) }}
  TELLTALE_MASTER_KEY: {{ coalesce (b64enc .Values.auth.masterKey) $kept.TELLTALE_MASTER_KEY (print "sk-" (randAlphaNum 40) | b64enc) | quote }}
  {{- end }}
  {{- if .Values.redis.enabled }}
  REDIS_PASSWORD: {{ $kept.REDIS_PASSWORD | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
  {{- range $name, $value := .Values.secrets }}
  {{ $name | quote }}: {{ b64enc $value | quote }}
  {{- end }}
