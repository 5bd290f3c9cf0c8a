# Every optional part of the chart at once.
image: { repository: registry.example.com:5000/ai/telltale, tag: '1' }
imagePullSecrets: [{ name: registry }]
config:
  server: { drain_timeout: 1m30s }
  auth:
    keys:
      - { name: app, key: '${APP_KEY}', tpm: 2000000 }
  plugins: [./plugins/house.mjs]
  models:
    - name: qwen
      chat_template: qwen.jinja
      deployments:
        - adapter: house
          url: ${HOUSE_URL}
          model: qwen3-healthy
          api_key: ${HOUSE_KEY}
secrets: { HOUSE_KEY: house-secret }
existingSecrets: [own]
env: [{ name: HOUSE_URL, value: 'http://telltale-demo:8000/vllm/v1' }]
files:
  qwen.jinja: "  {% for message in messages %}{{ message.content }}{% endfor %} ünïcode <think>\n\n"
  plugins/house.mjs: |
    import { PLUGIN_API_VERSION } from 'telltale-gateway/plugin';
    export default { apiVersion: PLUGIN_API_VERSION, adapters: [{ name: 'house' }] };
auth: { existingSecret: own, existingSecretKey: master.key }
demo: { enabled: true }
redis: { enabled: true, storageClassName: fast }
monitoring:
  serviceMonitor: true
  rules: true
  labels: { release: monitoring }
  runbookUrl: https://wiki.example.com/runbook
  dashboardAnnotations: { grafana_folder: AI }
autoscaling: { enabled: true }
podDisruptionBudget: { enabled: true }
service: { annotations: { team: ai } }
ingress: { enabled: true, className: nginx, host: llm.example.com, tlsSecret: llm-tls }
networkPolicy:
  enabled: true
  from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
  egress: [{ to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: models } } }] }]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - { weight: 1, preference: { matchExpressions: [{ key: gpu, operator: DoesNotExist }] } }
nodeSelector: { kubernetes.io/os: linux }
tolerations: [{ key: spot, operator: Exists }]
serviceAccountName: default
podAnnotations: { team: ai }
podLabels: { team: ai }
volumes: [{ name: scratch, emptyDir: {} }]
volumeMounts: [{ name: scratch, mountPath: /scratch }]
