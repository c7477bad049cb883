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
      # The port and the fleet tell one release from another.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance, replacement: "${1}:{{ .Values.port }}"}
        - {action: replace, targetLabel: fleet, replacement: "{{ .Release.Namespace }}/{{ .Release.Name }}"}
        - {action: labeldrop, regex: pod|container}
{{- end }}
