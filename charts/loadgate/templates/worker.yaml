{{- $role := list . "worker" -}}
{{- $worker := .Values.worker -}}
{{- if not $worker.jobs.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "loadgate.metadata" $role | nindent 2 }}
spec:
  {{- if not $worker.autoscaling.enabled }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  # A new pod may have no node to go to until an old one has left.
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  selector:
    matchLabels:
      {{- include "loadgate.selector" $role | nindent 6 }}
  template:
    {{- include "loadgate.workerPod" . | nindent 4 }}
{{- end }}
