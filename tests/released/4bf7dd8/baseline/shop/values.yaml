---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 70000}], colour: red}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {pin: 24680135}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec: {containers: [{name: main, image: web, env: [{name: DB_PASSWORD, value: 13579246}], envFrom: [{configMapRef: {name: absent}}]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: root, namespace: strict}
spec:
  selector: {matchLabels: {app: root}}
  template:
    metadata: {labels: {app: root}}
    spec: {containers: [{name: main, image: web, securityContext: {privileged: true}}]}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web, namespace: shop}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec: {defaultBackend: {service: {name: web, port: {number: 81}}}}
