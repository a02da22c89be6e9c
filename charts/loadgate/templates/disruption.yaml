{{- if .Values.disruptionBudget.enabled }}
{{- /* A budget cannot count the pods of Jobs. */}}
{{- range ternary (list "receiver") (list "receiver" "worker") .Values.worker.jobs.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "loadgate.metadata" (list $ .) | nindent 2 }}
spec:
  # Unlike minAvailable, this lets a node with the only replica be drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "loadgate.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- end }}
