{{- define "warmwire.name" -}}
{{ ternary .Release.Name (print "warmwire-" .Release.Name) (hasPrefix "warmwire" .Release.Name) }}
{{- end }}

{{- define "warmwire.selector" -}}
app.kubernetes.io/name: warmwire
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the context, a suffix for the name, and further labels. */}}
{{- define "warmwire.metadata" -}}
{{- $ := index . 0 -}}
metadata:
  name: {{ include "warmwire.name" $ }}{{ index . 1 }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "warmwire.selector" $ | nindent 4 }}
    app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
    {{- with index . 2 }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "warmwire.paths" -}}
{{ .Values.paths | default (dict "link" (dict "transport" "tcp" "peer" "next:1")) | toYaml }}
{{- end }}

{{/* Takes a heading, the user's keys, and the chart's own. A number is spelt without an exponent. */}}
{{- define "warmwire.section" }}
{{- $heading := index . 0 }}
{{- $own := index . 2 }}
[{{ $heading }}]
{{- range $key, $value := index . 1 }}
{{- if hasKey $own $key }}
{{- fail (printf "%s.%s: the chart sets this key" $heading $key) }}
{{- end }}
{{ $key }} = {{ kindIs "string" $value | ternary $value (toJson $value) }}
{{- end }}
{{- range $key, $value := $own }}
{{ $key }} = {{ $value }}
{{- end }}
{{ end }}

{{- define "warmwire.config" }}
{{- $service := printf "%s.%s.svc.%s." (include "warmwire.name" .) .Release.Namespace .Values.clusterDomain }}
{{- $daemon := dict "listen" (print ":" (int .Values.port)) "token_file" "/run/warmwire/token/token" "state_dir" "/var/lib/warmwire" }}
{{- $fleet := dict "hosts_dns" $service }}
{{- range $key, $_ := pick (.Values.fleet | default dict) "hosts" "hosts_file" "self" }}
{{- fail (printf "fleet.%s: the fleet is the chart's pods, and each finds itself; choose them with nodeSelector" $key) }}
{{- end }}
{{- if .Values.tlsSecret }}
{{- $_ := set $daemon "tls_cert" "/run/warmwire/tls/tls.crt" }}
{{- $_ := set $daemon "tls_key" "/run/warmwire/tls/tls.key" }}
{{- $_ := set $fleet "ca_file" "/run/warmwire/tls/ca.crt" }}
{{- end }}
{{- include "warmwire.section" (list "daemon" .Values.daemon $daemon) }}
{{- include "warmwire.section" (list "fleet" .Values.fleet $fleet) }}
{{- range $name, $keys := include "warmwire.paths" . | fromYaml }}
{{- include "warmwire.section" (list (print "path " $name) $keys dict) }}
{{- end }}
{{- range $name, $keys := .Values.sweeps }}
{{- include "warmwire.section" (list (print "sweep " $name) $keys dict) }}
{{- end }}
{{- end }}

{{/*
What the paths' transports need together. Kubernetes gives capabilities only to root, so the user is
root if there are any.
*/}}
{{- define "warmwire.needs" -}}
{{- $capabilities := .Values.capabilities | default list }}
{{- $limits := dict }}
{{- $privileged := false }}
{{- range $name, $path := include "warmwire.paths" . | fromYaml }}
{{- $transport := get $.Values.transports (toString $path.transport | lower) }}
{{- if not $transport }}
{{- fail (printf "paths.%s.transport: give one of %s" $name (keys $.Values.transports | sortAlpha | join ", ")) }}
{{- end }}
{{- $capabilities = concat $capabilities ($transport.capabilities | default list) }}
{{- $limits = merge $limits ($transport.resources | default dict) }}
{{- $privileged = or $privileged $transport.privileged }}
{{- end }}
capabilities: {{ $capabilities | uniq | sortAlpha | toJson }}
resources: {{ merge (.Values.resources | default dict | deepCopy) (dict "limits" $limits) | toJson }}
privileged: {{ $privileged }}
user: {{ if or $capabilities $privileged }}0{{ else }}65532{{ end }}
{{- end }}
