---
apiVersion: v1
kind: ConfigMap
metadata: {name: From_Chart}
