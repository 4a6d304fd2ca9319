# Written by `kubeorder snapshot`, for --existing.
kubeorderSnapshot: 1
kubernetesVersion: "1.32"
openshift: true
forbidden:
- resource: roles.rbac.authorization.k8s.io
  exceptIn: shop
---
object:
  apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      pod-security.kubernetes.io/enforce: baseline
    name: shop
---
object:
  apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: urgent
  value: 100
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: guard
  webhooks:
  - clientConfig:
      service:
        name: guard
        namespace: shop
        port: 443
    failurePolicy: Fail
    name: guard.example.test
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - "*"
      resources:
      - serviceaccounts
---
object:
  apiVersion: v1
  kind: LimitRange
  metadata:
    name: small
    namespace: shop
  spec:
    limits:
    - max:
        storage: "1Gi"
      type: PersistentVolumeClaim
---
object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: carts.shop.example.test
  spec:
    group: shop.example.test
    names:
      kind: Cart
      plural: carts
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            size:
              type: integer
          type: object
      served: true
      storage: true
  status:
    storedVersions:
    - v1
---
namesOf: ConfigMap
names:
- shop/settings
---
namesOf: Secret
names:
- shop/database
---
namesOf: Service
names:
- shop/web
---
namesOf: Role.rbac.authorization.k8s.io
names:
- shop/reader
