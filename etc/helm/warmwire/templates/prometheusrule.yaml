{{- if .Values.prometheusRule.enabled }}
{{- $groups := list }}
{{- range $file := list "files/records.yml" "files/alerts.yml" }}
{{- $groups = concat $groups ($.Files.Get $file | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "warmwire.metadata" (list . "" .Values.prometheusRule.labels) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
