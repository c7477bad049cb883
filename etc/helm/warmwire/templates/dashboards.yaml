{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "warmwire.metadata" (list . "-dashboards" .Values.dashboards.labels) }}
data:
  {{- range $file, $_ := .Files.Glob "files/dashboards/*.json" }}
  warmwire-{{ base $file }}: {{ $.Files.Get $file | toJson }}
  {{- end }}
{{- end }}
