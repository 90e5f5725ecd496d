global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: keepwarm
    dns_sd_configs:
      - {names: [worker], type: A, port: 8080, refresh_interval: 5s}
  - job_name: traffic
    static_configs:
      - targets: ["traffic:8081"]
