apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOncePod]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: fast
  volumeAttributesClassName: gold
  volumeMode: Block
  csi: {driver: csi.example.com, volumeHandle: a, nodePublishSecretRef: {name: a, namespace: b}, nodeStageSecretRef: {name: a, namespace: b}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: claim}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}, limits: {storage: 2Gi}}
  selector: {matchLabels: {a: b}}
  volumeName: a
  volumeAttributesClassName: gold
  dataSource: {kind: PersistentVolumeClaim, name: old}
  dataSourceRef: {kind: PersistentVolumeClaim, name: old}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: class}
provisioner: example.com/Disk
parameters: {a: b}
reclaimPolicy: Retain
volumeBindingMode: Immediate
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: driver}
spec: {fsGroupPolicy: File, volumeLifecycleModes: [Ephemeral], tokenRequests: [{audience: a, expirationSeconds: 600}]}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node}
spec: {drivers: [{name: csi.example.com, nodeID: a, topologyKeys: [zone], allocatable: {count: 1}}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: capacity}
storageClassName: fast
capacity: 1Gi
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: attachment}
spec: {attacher: csi.example.com, nodeName: node, source: {persistentVolumeName: a}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: attributes}
driverName: csi.example.com
parameters: {iops: "5"}
