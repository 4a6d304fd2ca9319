version: 1
applier: kubectl
platform: kubernetes
kubernetes-version: 1.33
openshift-version: "4.19"
release-name: everywhere
namespace: shop
schemas: [schemas/all]
existing:
  - path: cluster
  - {group: rbac.authorization.k8s.io, kind: Role, namespace: shop, name: "read*"}
sets:
  - {name: base, paths: [base]}
  - name: shop
    paths: [shop]
    after: [base]
    schemas: [schemas/shop]
    existing: [{kind: ConfigMap, name: settings}]
  - paths: [console]
    applier: sequential
    platform: openshift
    kubernetes-version: 1.32
    openshift-version: "4.19"
    namespace: console
  - {paths: [charts/named], applier: helm, release-name: till, values: [charts/values.yaml]}
  - {paths: [charts/unnamed], applier: helm}
exclude: ["*.draft.yaml"]
placeholders: ["REPLACE_[A-Z]+"]
rules: {deprecated-api: note, unknown-kind: off}
overrides:
  - {paths: [shop/legacy.yaml], rules: {removed-api: warning}}
fail-on: note
baseline: accepted.json
since: HEAD
kinds:
  - group: db.example.test
    kind: Database
    provides: [{kind: Secret, name-field: spec.secretName, default-name-field: metadata.name}]
    references:
      - {kind: ConfigMap, name-field: spec.tuning.name, namespace-field: spec.tuning.namespace, optional-field: spec.tuning.optional}
      - {group: rbac.authorization.k8s.io, kind: Role, name-field: spec.owner.name, group-field: spec.owner.group, kind-field: spec.owner.kind, any-namespace: true}
