---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: absent}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nowhere}
