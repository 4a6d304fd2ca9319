---
apiVersion: plugins.example.test/v1
kind: Unseal
metadata: {name: keys}
