{{- if .Values.budget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
spec:
  minAvailable: {{ .Values.budget.minAvailable }}
  maxUnavailable: 1
  selector:
    matchLabels: {app: shop}
{{- end }}
