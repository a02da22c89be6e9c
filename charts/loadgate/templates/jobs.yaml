{{- $role := list . "worker" -}}
{{- with .Values.worker.jobs }}
{{- if .enabled -}}
{{- if $.Values.worker.autoscaling.enabled }}{{ fail "enable worker.jobs or worker.autoscaling, not both" }}{{ end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  {{- include "loadgate.metadata" $role | nindent 2 }}
spec:
  pollingInterval: {{ .pollingSeconds }}
  maxReplicaCount: {{ .max }}
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 10
  # An upgrade lets the runs under way end.
  rollout: {strategy: gradual}
  # A run leaves the count once it is taken, so only the pods that have yet to start are set against it.
  scalingStrategy: {strategy: accurate}
  triggers:
    - type: postgresql
      authenticationRef: {name: {{ include "loadgate.name" $ }}-worker}
      metadata:
        query: "SELECT count(*) FROM runs WHERE status = 'queued' AND available_at <= now()"
        targetQueryValue: "1"
  jobTargetRef:
    # The queue tries a run again, so the Job must not.
    backoffLimit: 0
    template:
      {{- include "loadgate.workerPod" $ | nindent 6 }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "loadgate.metadata" $role | nindent 2 }}
spec:
  secretTargetRef:
    - {parameter: connection, name: {{ quote $.Values.secrets.shared }}, key: LOADGATE_DATABASE_URL}
{{- end }}
{{- end }}
