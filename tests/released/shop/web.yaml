---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: new}}
  template:
    metadata: {labels: {app: new}}
    spec: {containers: [{name: main, image: web, envFrom: [{secretRef: {name: absent}}]}]}
---
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: not-base64}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {prots: [], ports: [{port: 70000}]}
