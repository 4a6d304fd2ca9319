{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Node, metadata: {name: worker}, spec: {podCIDRs: [10.1.0.0/24, "fd00:1::/64"]}}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 10.2.0.1}
spec: {parentRef: {group: example.com, resource: gateways, namespace: shop, name: edge}}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: request}
spec:
  signerName: example.com/signer
  usages: [client auth]
  request: |
    LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QmREQXFNQVVHQXl0
    bGNBTWhBTGpkMkF6SUIxS1BUWGJsT3FZQQpIVVZLZURuU1lwRktrRWFPYmhmR2ZFcnFvQUF3QlFZREsyVndBMEVBWWY4UGhaYUo3
    eHZCcnN0anM1YXdvanptCkl1N01KVEd3UHQyeXU5ejQwZ0JRTFgvUmFpc3R3Z1NXZU81aHVBV0loaUhRNXY5aE5mUStUK0NYWGNV
    dEJ3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: started, namespace: kube-public}
eventTime: "2025-03-01T10:00:00.000000Z"
type: Normal
reportingController: example.com/installer
reportingInstance: installer-0
action: Install
reason: Started
regarding: {kind: ConfigMap, namespace: kube-public, name: settings}
series: {count: 2, lastObservedTime: "2025-03-01T10:05:00.000000Z"}
---
apiVersion: v1
kind: Event
metadata: {name: "core:started", namespace: kube-public}
involvedObject: {kind: ConfigMap, namespace: kube-public, name: settings}
