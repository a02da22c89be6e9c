{{/* The pod of a worker, for the Deployment or for a Job. */}}
{{- define "loadgate.workerPod" -}}
{{- $role := list . "worker" -}}
{{- $worker := .Values.worker -}}
{{- $given := list .Values.secrets.shared .Values.env .Values.envFrom $worker.env $worker.envFrom $worker.volumes | toJson -}}
{{- if or (contains (quote .Values.secrets.app) $given) (contains "LOADGATE_GITHUB_PRIVATE_KEY" $given) -}}
{{- fail "workers run pull requests' code, so they must not get the App's key: keep the Secret in secrets.app out of secrets.shared, env, envFrom and worker" -}}
{{- end -}}
{{- $runs := ternary 1 $worker.runs $worker.jobs.enabled -}}
metadata:
  {{- include "loadgate.podMetadata" $role | nindent 2 }}
spec:
  {{- include "loadgate.pod" $role | nindent 2 }}
  {{- if $worker.jobs.enabled }}
  restartPolicy: Never
  {{- end }}
  {{- if $worker.sandbox }}
  # Kubernetes unmasks /proc only in a pod with its own user namespace.
  hostUsers: false
  {{- end }}
  containers:
    - name: worker
      image: {{ $worker.image | default (include "loadgate.image" .) | quote }}
      {{- include "loadgate.container" $role | nindent 6 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        {{- if $worker.sandbox }}
        # The sandbox makes user namespaces, mounts inside them, and mounts a fresh /proc.
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
        procMount: Unmasked
        {{- end }}
      env:
        - {name: LOADGATE_RECEIVER_URL, value: "http://{{ include "loadgate.name" . }}-receiver:8080"}
        - {name: LOADGATE_WORKERS, value: {{ quote $runs }}}
        # Going over the pod's own limits ends the pod, and the run is then retried instead of reported.
        # So each side of each run gets a share of them, and the sandbox stops it first.
        {{- with dig "limits" "memory" "" $worker.resources }}
        - {name: LOADGATE_SANDBOX_MEMORY, value: {{ include "loadgate.share" (list . (divf 0.8 2 $runs)) }}}
        {{- end }}
        - {name: LOADGATE_SANDBOX_DISK, value: {{ include "loadgate.share" (list $worker.dataSize (divf 0.5 2 $runs)) }}}
        - {name: LOADGATE_DATA_SIZE, value: {{ include "loadgate.share" (list $worker.dataSize 1.0) }}}
        - {name: LOADGATE_CACHE_LIMIT, value: {{ include "loadgate.share" (list $worker.dataSize 0.4) }}}
        {{- if not $worker.sandbox }}
        - {name: LOADGATE_SANDBOX, value: "off"}
        {{- end }}
        {{- include "loadgate.env" $role | nindent 8 }}
  volumes:
    - name: data
      emptyDir: {sizeLimit: {{ $worker.dataSize }}}
    {{- include "loadgate.volumes" $role | nindent 4 }}
{{- end }}
