apiVersion: v1
kind: Namespace
metadata:
  name: openshift-widget
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
