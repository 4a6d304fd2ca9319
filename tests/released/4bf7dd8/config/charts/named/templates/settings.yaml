apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}_{{ .Values.size | default "small" }}
