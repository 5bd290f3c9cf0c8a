apiVersion: v1
kind: Pod
metadata: {{- include "telltale.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "telltale.pod" . | nindent 2 }}
  securityContext: {{- toYaml .Values.podSecurityContext | nindent 4 }}
  restartPolicy: Never
  containers:
    - name: stream
      {{- include "telltale.container" . | nindent 6 }}
      command: [node, --input-type=module, --eval]
      args:
        - | {{- .Files.Get "files/stream-test.mjs" | trim | nindent 10 }}
      env:
        - { name: GATEWAY_URL, value: {{ include "telltale.url" . | quote }} }
        - { name: MODEL, value: {{ quote .Values.test.model }} }
        {{- include "telltale.masterKeyEnv" . | trim | nindent 8 }}
      resources:
        requests: { cpu: 50m, memory: 128Mi }
        limits: { memory: 256Mi }
