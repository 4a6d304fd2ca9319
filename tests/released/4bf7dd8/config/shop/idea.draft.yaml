---
apiVersion: v1
kind: ConfigMap
metadata: {name: Not_Ready}
