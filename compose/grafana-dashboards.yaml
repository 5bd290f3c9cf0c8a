apiVersion: 1
providers:
  - name: telltale
    type: file
    options: { path: /etc/dashboards }
