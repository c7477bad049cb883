apiVersion: 1
providers:
  - name: warmwire
    folder: Warmwire
    type: file
    options:
      path: /var/lib/grafana/dashboards/warmwire
