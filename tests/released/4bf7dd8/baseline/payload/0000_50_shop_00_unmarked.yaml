---
apiVersion: v1
kind: ConfigMap
metadata: {name: unmarked, namespace: shop}
