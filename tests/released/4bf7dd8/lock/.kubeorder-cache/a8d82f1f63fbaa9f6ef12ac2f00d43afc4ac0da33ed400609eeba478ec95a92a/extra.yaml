---
apiVersion: v1
kind: ConfigMap
metadata: {name: From_File, namespace: default}
