# Its addresses are the fleet. A node that fails stays in it, so that its peers report it.
apiVersion: v1
kind: Service
{{ include "warmwire.metadata" (list . "" dict) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "warmwire.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}}
