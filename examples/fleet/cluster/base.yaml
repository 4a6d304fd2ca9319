apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: base
  namespace: flux-system
spec:
  interval: 1h
  path: ./base
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
