---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {type: Nodeport}
