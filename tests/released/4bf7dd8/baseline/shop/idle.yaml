---
apiVersion: v1
kind: ConfigMap
metadata: {name: idle, namespace: shop}
data: {} # kubeorder: ignore[schema]
