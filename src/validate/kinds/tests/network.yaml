apiVersion: v1
kind: Service
metadata: {name: balancer}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http, nodePort: 30080, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
  externalIPs: [192.0.2.1]
  externalTrafficPolicy: Local
  internalTrafficPolicy: Local
  healthCheckNodePort: 31999
  loadBalancerClass: example.com/lb
  loadBalancerSourceRanges: [10.0.0.0/8]
  allocateLoadBalancerNodePorts: true
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
  trafficDistribution: PreferClose
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {type: ClusterIP, clusterIP: None, clusterIPs: [None], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: example.com., ports: [{port: 80, nodePort: 0}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: endpoints}
subsets: [{addresses: [{ip: 10.0.0.1, hostname: a, nodeName: node}], ports: [{name: http, port: 80, protocol: TCP}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: slice}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1], hostname: a, nodeName: node, zone: a, hints: {forZones: [{name: a}]}}]
ports: [{name: http, port: 80, protocol: TCP, appProtocol: http}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ingress, annotations: {kubernetes.io/ingress.class: edge}}
spec:
  ingressClassName: edge
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: files}}
  tls: [{hosts: ["*.example.com"], secretName: tls}]
  rules:
    - host: "*.example.com"
      http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: class}
spec: {controller: example.com/edge, parameters: {apiGroup: example.com, kind: Edge, name: a, scope: Namespace, namespace: a}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: policy}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{namespaceSelector: {matchLabels: {a: b}}}], ports: [{port: 80, endPort: 90, protocol: TCP}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: route}
spec: {host: shop.example.com, path: /a, to: {kind: Service, name: web, weight: 100}, tls: {termination: edge}}
