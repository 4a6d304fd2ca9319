version: 1
existing: [{path: cluster}]
sets:
  - {paths: [shop], applier: kubectl}
  - {paths: [broken], applier: kubectl}
  - {paths: [payload], applier: cvo, platform: openshift}
fail-on: note
