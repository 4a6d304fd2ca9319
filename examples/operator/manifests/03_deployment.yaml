apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-operator
  namespace: openshift-widget
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
spec:
  selector:
    matchLabels: {app: widget-operator}
  template:
    metadata:
      labels: {app: widget-operator}
    spec:
      serviceAccountName: widget-operator
      containers:
        - name: operator
          image: registry.example.com/widget-operator:latest
