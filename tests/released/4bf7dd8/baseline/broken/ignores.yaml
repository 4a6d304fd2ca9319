---
apiVersion: v1
kind: ConfigMap
metadata: {name: ignores, namespace: shop}
data: {}
immutable: true # kubeorder: ignore[shcema]
...
dropped: true
