---
apiVersion: db.example.test/v1
kind: Database
metadata: {name: other}
spec: {secretName: login, tuning: {name: tuning, namespace: depot}}
---
apiVersion: v1
kind: Namespace
metadata: {name: depot}
