---
apiVersion: v1
kind: ConfigMap
metadata: {name: early, namespace: depot}
---
apiVersion: v1
kind: Namespace
metadata: {name: depot}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: lost, namespace: nowhere}
---
apiVersion: shop.example.test/v1
kind: Shelf
metadata: {name: a, namespace: shop}
size: 11
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelfs.shop.example.test}
spec:
  group: shop.example.test
  scope: Namespaced
  names: {kind: Shelf, plural: shelfs}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, x-kubernetes-validations: [{rule: self < 10}]}}}}
---
apiVersion: other.example.test/v1
kind: Thing
metadata: {name: a}
