version: 1
applier: auto
platform: auto
kubernetes-version: 1.33
existing:
  - path: cluster
  - {kind: Namespace, name: monitoring}
sets:
  - {name: base, paths: [base]}
  - {paths: [shop], applier: kubectl, namespace: shop, after: [base]}
  - {paths: [payload], applier: cvo, platform: openshift}
  - {paths: [flux], applier: flux}
exclude: ["*.draft.yaml"]
rules: {unused-object: on}
overrides:
  - {paths: [shop/legacy.yaml], rules: {removed-api: warning}}
fail-on: note
baseline: accepted.json
kinds:
  - group: db.example.com
    kind: Database
    provides: [{kind: Secret, name-field: spec.secretName}]
    references: [{kind: ConfigMap, name-field: spec.tuning.name, namespace-field: spec.tuning.namespace}]
