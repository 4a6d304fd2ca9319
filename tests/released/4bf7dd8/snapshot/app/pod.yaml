---
apiVersion: v1
kind: Pod
metadata: {name: root, namespace: shop}
spec: {hostPID: true, containers: [{name: main, image: web}]}
