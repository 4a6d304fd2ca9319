apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-operator
  namespace: openshift-widget
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
