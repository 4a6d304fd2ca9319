---
apiVersion: v1
kind: ConfigMap
metadata: {name: keys, namespace: shop}
data:
  size: small
  size: large
  colour: red
  colour: red
