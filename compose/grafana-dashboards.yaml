apiVersion: 1
providers:
  - name: keepwarm
    type: file
    options: {path: /etc/grafana/dashboards}
