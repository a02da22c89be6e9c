{{- $receiver := list . "receiver" -}}
{{- $worker := list . "worker" -}}
{{- with .Values.networkPolicy }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "loadgate.metadata" $receiver | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "loadgate.selector" $receiver | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}, {port: 9810}]
      {{- with .receiverFrom }}
      from:
        - podSelector:
            matchLabels:
              {{- include "loadgate.selector" $worker | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "loadgate.metadata" $worker | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "loadgate.selector" $worker | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .workerFrom }}
  ingress:
    - ports: [{port: 9810}]
      from: {{ toJson . }}
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 8080}]
      to:
        - podSelector:
            matchLabels:
              {{- include "loadgate.selector" $receiver | nindent 14 }}
    - ports: [{port: {{ .database.port }}}]
      {{- with .database.to }}
      to: {{ toJson . }}
      {{- end }}
    # Public addresses only, which leaves out other pods and a cloud's metadata service.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
    {{- range .workerEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
