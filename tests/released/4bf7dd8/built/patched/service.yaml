---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default, annotations: {zone: '${zone}'}}
spec: {ports: [{port: 80}]}
