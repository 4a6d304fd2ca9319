---
apiVersion: v1
kind: ConfigMap
metadata: {name: misnamed, namespace: shop, annotations: {include.release.openshift.io/self-managed-high-availability: "true"}}
