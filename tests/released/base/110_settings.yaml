---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: tools}
data: {debug: on}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: lost, namespace: absent}
