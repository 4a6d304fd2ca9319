---
apiVersion: sample.openshift.io/v1
kind: Console
metadata: {name: big, namespace: default}
size: big
