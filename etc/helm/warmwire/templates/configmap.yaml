apiVersion: v1
kind: ConfigMap
{{ include "warmwire.metadata" (list . "" dict) }}
data:
  warmwire.conf: |
    {{- include "warmwire.config" . | trim | nindent 4 }}
