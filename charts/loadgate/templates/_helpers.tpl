{{- define "loadgate.name" -}}
{{- ternary .Release.Name (printf "%s-loadgate" .Release.Name) (contains "loadgate" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "loadgate.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes a quantity such as 8Gi and a share of it, and gives that share in the server's megabytes. */}}
{{- define "loadgate.share" -}}
{{- $quantity := toString (first .) -}}
{{- $unit := regexFind "[A-Za-z]*$" $quantity -}}
{{- $bytes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- divf (mulf (trimSuffix $unit $quantity) (get $bytes $unit) (last .)) 1048576 | int | max 1 }}MB
{{- end }}

{{/* The templates below take a list: the root context, and "receiver" or "worker". */}}

{{- define "loadgate.selector" -}}
app.kubernetes.io/name: loadgate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "loadgate.metadata" -}}
{{- $root := first . -}}
name: {{ include "loadgate.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "loadgate.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "loadgate.podMetadata" -}}
{{- $values := (first .).Values -}}
{{- $checksum := list $values.grants $values.sources | toJson | sha256sum -}}
{{- $ours := dict "checksum/files" $checksum "prometheus.io/scrape" "true" "prometheus.io/port" "9810" -}}
labels:
  {{- include "loadgate.selector" . | nindent 2 }}
annotations:
  {{- merge (deepCopy (get $values (last .)).podAnnotations) $ours | toYaml | nindent 2 }}
{{- end }}

{{- define "loadgate.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# A Service named loadgate would otherwise add LOADGATE_ variables.
enableServiceLinks: false
terminationGracePeriodSeconds: 60
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{ pick (get $values (last .)) "nodeSelector" "tolerations" | toYaml }}
{{- $affinity := deepCopy (get $values (last .)).affinity }}
{{- if eq (last .) "worker" }}
{{- /* Pods do not share the machine lock, so two on one node would disturb each other's measurements. */}}
{{- $workers := dict "matchLabels" (dict "app.kubernetes.io/name" "loadgate" "app.kubernetes.io/component" "worker") }}
{{- $apart := list (dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $workers) }}
{{- $affinity = merge $affinity (dict "podAntiAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" $apart)) }}
{{- end }}
affinity: {{ toJson $affinity }}
{{- end }}

{{- define "loadgate.container" -}}
{{- $values := (first .).Values -}}
{{- $role := get $values (last .) -}}
imagePullPolicy: {{ $values.image.pullPolicy }}
args: [serve{{ if and (eq (last .) "worker") $values.worker.jobs.enabled }}, --once{{ end }}]
ports:
  - {name: http, containerPort: 8080}
  - {name: metrics, containerPort: 9810}
# Migrations run before the server answers.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 150
# Patient, since builds and measurements keep a worker's cores busy.
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  timeoutSeconds: 5
resources: {{ toJson $role.resources }}
envFrom: {{ concat $values.envFrom $role.envFrom | default list | toJson }}
volumeMounts:
  - {name: data, mountPath: /var/lib/loadgate}
  - {name: tmp, mountPath: /tmp}
  - {name: home, mountPath: /home/loadgate}
  - {name: files, mountPath: /etc/loadgate, readOnly: true}
  {{- if eq (last .) "receiver" }}
  - {name: app-key, mountPath: /run/loadgate, readOnly: true}
  {{- end }}
  {{- range $role.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "loadgate.env" -}}
{{- $values := (first .).Values -}}
{{- $publicURL := $values.publicURL -}}
{{- if $values.ingress.enabled }}{{ $publicURL = $publicURL | default (printf "https://%s" $values.ingress.host) }}{{ end -}}
- {name: LOADGATE_ROLE, value: {{ last . }}}
- {name: LOADGATE_METRICS_LISTEN, value: ":9810"}
{{- range list "LOADGATE_DATABASE_URL" "LOADGATE_WORKER_TOKEN" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef: {name: {{ quote $values.secrets.shared }}, key: {{ . }}}
{{- end }}
{{- range $name, $value := dict
  "LOADGATE_PUBLIC_URL" $publicURL
  "LOADGATE_GITHUB_API_URL" $values.githubAPIURL
  "LOADGATE_OWNERS" (join "," $values.owners)
  "LOADGATE_RETENTION" $values.retention
  "LOADGATE_REMOVAL_GRACE" $values.removalGrace
  "LOADGATE_SWEEP_EVERY" $values.sweepEvery
  "LOADGATE_GRANTS_FILE" (ternary "" "/etc/loadgate/grants.yml" (empty $values.grants))
  "LOADGATE_SOURCES_FILE" (ternary "" "/etc/loadgate/sources.yml" (empty $values.sources)) }}
{{- if $value }}
- {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- range concat $values.env (get $values (last .)).env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "loadgate.volumes" -}}
{{- $root := first . -}}
- {name: tmp, emptyDir: {}}
- {name: home, emptyDir: {}}
- name: files
  configMap: {name: {{ include "loadgate.name" $root }}-files}
{{- range (get $root.Values (last .)).volumes }}
- {{ toJson . }}
{{- end }}
{{- end }}
