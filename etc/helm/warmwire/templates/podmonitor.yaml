{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "warmwire.metadata" (list . "" .Values.podMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "warmwire.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: {{ quote .Values.podMonitor.interval }}
      {{- with .Values.tlsSecret }}
      scheme: https
      tlsConfig:
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
      # The rules join on instance. With the pod's name, a rollout would give it two sets of series.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: labeldrop, regex: pod|container}
{{- end }}
