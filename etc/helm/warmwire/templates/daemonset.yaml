{{- $name := include "warmwire.name" . }}
{{- $needs := include "warmwire.needs" . | fromYaml }}
{{- $repository := required "image.repository: name the image that you built from the Containerfile" .Values.image.repository }}
{{- $image := printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- $health := dict "path" "/healthz" "port" "http" "scheme" (empty .Values.tlsSecret | ternary "HTTP" "HTTPS") }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "warmwire.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels:
      {{- include "warmwire.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ toJson .Values.maxUnavailable }}
  template:
    metadata:
      labels: {{ merge (include "warmwire.selector" . | fromYaml) (.Values.podLabels | default dict) | toJson }}
      annotations: {{ merge (dict "checksum/config" (include "warmwire.config" . | sha256sum)) (.Values.podAnnotations | default dict) | toJson }}
    spec:
      hostNetwork: true
      hostPID: {{ .Values.hostPID | default false }}
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- range $key := list "nodeSelector" "affinity" "tolerations" "priorityClassName" "runtimeClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes a hostPath for root, and an upgrade may change the daemon's user.
        - name: own-state
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [chown, -R, "{{ $needs.user }}:65532", /var/lib/warmwire]
          resources: {{ .Values.resources | default dict | toJson }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN, DAC_READ_SEARCH]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/warmwire}
      containers:
        - name: warmwire
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--config, /etc/warmwire/warmwire.conf]
          # For "kubectl exec ... warmwire".
          env:
            - {name: WARMWIRE_URL, value: "http://127.0.0.1:{{ .Values.port }}"}
            - {name: WARMWIRE_TOKEN_FILE, value: /run/warmwire/token/token}
            {{- if .Values.tlsSecret }}
            - {name: WARMWIRE_CA_FILE, value: /run/warmwire/tls/ca.crt}
            {{- end }}
            {{- range $variable, $value := .Values.env }}
            - {{ dict "name" $variable "value" $value | toJson }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          # Not /readyz: it fails while any peer is down, and would stall a rollout.
          startupProbe:
            httpGet: {{ toJson $health }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {{ toJson $health }}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {{ toJson $health }}
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson $needs.resources }}
          securityContext:
            runAsUser: {{ $needs.user }}
            readOnlyRootFilesystem: true
            {{- if $needs.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: {{ toJson $needs.capabilities }}}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/warmwire, readOnly: true}
            - {name: token, mountPath: /run/warmwire/token, readOnly: true}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /run/warmwire/tls, readOnly: true}
            {{- end }}
            - {name: state, mountPath: /var/lib/warmwire}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: token
          secret: {secretName: {{ .Values.tokenSecret | default $name | quote }}, defaultMode: 288} # 0440
        {{- with .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        - name: state
          hostPath:
            path: {{ printf "%s/%s/%s" .Values.stateDir .Release.Namespace .Release.Name | clean | quote }}
            type: DirectoryOrCreate
        - name: tmp
          emptyDir: {}
