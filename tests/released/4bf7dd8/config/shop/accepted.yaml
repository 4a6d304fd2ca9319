---
apiVersion: v1
kind: ConfigMap
metadata: {name: Accepted_Name}
