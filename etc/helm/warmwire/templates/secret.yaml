{{- if not .Values.tokenSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "warmwire.name" .) }}
apiVersion: v1
kind: Secret
{{ include "warmwire.metadata" (list . "" dict) }}
data:
  token: {{ dig "data" "token" (randAlphaNum 48 | b64enc) $installed | quote }}
{{- end }}
