---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: support}
roleRef: {kind: ClusterRole, name: view}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import, namespace: shop}
spec:
  completions: 1
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: one}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: export, namespace: shop}
spec:
  completions: 1
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: one}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: main, image: web}]}
