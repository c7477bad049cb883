# Leave this out if Grafana has your Prometheus already: the dashboards let you choose it.
apiVersion: 1
datasources:
  - name: Warmwire's Prometheus
    type: prometheus
    access: proxy
    url: http://localhost:9090
