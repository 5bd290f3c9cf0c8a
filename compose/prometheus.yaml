global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: telltale # the alerts select by this name
    static_configs:
      - targets: [gateway:4000]
