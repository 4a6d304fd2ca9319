---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: consoles.sample.openshift.io}
spec:
  group: sample.openshift.io
  scope: Namespaced
  names: {kind: Console, plural: consoles}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
