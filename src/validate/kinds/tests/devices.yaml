apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: class}
spec:
  selectors: [{cel: {expression: "true"}}]
  config: [{opaque: {driver: fpga.example.com, parameters: {clock: fast}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: claim}
spec:
  devices:
    requests:
      - name: board
        exactly:
          deviceClassName: fpga
          allocationMode: ExactCount
          count: 3
          selectors: [{cel: {expression: "true"}}]
          tolerations: [{key: hot, operator: Equal, value: very}]
      - name: link
        firstAvailable: [{name: fast, deviceClassName: fibre}, {name: slow, deviceClassName: copper, allocationMode: All}]
    constraints: [{requests: [board, link/fast], matchAttribute: example.com/bus}]
    config: [{requests: [link], opaque: {driver: link.example.com, parameters: {}}}]
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
metadata: {name: flat}
spec:
  devices:
    requests:
      - {name: board, deviceClassName: fpga, count: 3}
      - {name: link, firstAvailable: [{name: fast, deviceClassName: fibre}]}
---
apiVersion: resource.k8s.io/v1beta2
kind: ResourceClaimTemplate
metadata: {name: template}
spec:
  metadata: {labels: {team: video}}
  spec: {devices: {requests: [{name: board, exactly: {deviceClassName: fpga}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: slice}
spec:
  driver: fpga.example.com
  pool: {name: rack/one, generation: 0, resourceSliceCount: 2}
  nodeName: worker
  devices:
    - name: board
      attributes: {model: {string: x1}, firmware: {version: 2.1.0}, example.com/bus: {int: 0}}
      capacity: {cells: {value: 4k}}
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceSlice
metadata: {name: basic}
spec:
  driver: fpga.example.com
  pool: {name: rack, resourceSliceCount: 1}
  allNodes: true
  devices: [{name: board, basic: {attributes: {spare: {bool: false}}}}]
