apiVersion: v1
kind: Service
metadata:
  name: till
  labels:
    owner: x!{{ .Values.password | upper }}
spec:
  ports:
    - port: {{ .Values.port }}
