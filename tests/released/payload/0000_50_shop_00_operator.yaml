---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: openshift-shop, annotations: {include.release.openshift.io/self-managed-high-availability: "true"}}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec: {containers: [{name: main, image: web}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: openshift-shop, annotations: {include.release.openshift.io/self-managed-high-availability: "true"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unmarked, namespace: openshift-shop}
