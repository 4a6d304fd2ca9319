---
apiVersion: db.example.test/v1
kind: Database
metadata: {name: main}
spec:
  tuning: {name: absent, optional: true}
  owner: {group: '', kind: ServiceAccount, name: web}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  serviceAccountName: web
  containers:
    - {name: main, image: web, envFrom: [{secretRef: {name: main}}, {configMapRef: {name: settings}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: reader}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: stamp, labels: {build: REPLACE_ME!}}
