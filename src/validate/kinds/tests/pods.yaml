apiVersion: v1
kind: Pod
metadata:
  name: containers
  annotations:
    controller.kubernetes.io/pod-deletion-cost: "5"
    container.apparmor.security.beta.kubernetes.io/app: runtime/default
spec:
  terminationGracePeriodSeconds: 20
  volumes: [{name: data, emptyDir: {sizeLimit: 1Gi}}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
  initContainers:
    - {name: setup, image: setup}
    - {name: sidecar, image: proxy, restartPolicy: Always, startupProbe: {grpc: {port: 90}}}
  containers:
    - name: app
      image: app
      imagePullPolicy: Always
      terminationMessagePolicy: File
      ports: [{name: http, containerPort: 80, hostPort: 8080, protocol: TCP}]
      env:
        - {name: PLAIN, value: x}
        - {name: LABEL, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['app']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}
      envFrom: [{prefix: APP_, configMapRef: {name: settings}}]
      volumeMounts:
        - {name: data, mountPath: /data, subPath: a, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: None}
      volumeDevices: [{name: disk, devicePath: /dev/disk}]
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
      resources:
        claims: [{name: gpu}]
        requests: {cpu: 100m, memory: 1G, example.com/gpu: 1}
        limits: {cpu: 0.1, memory: 1Gi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
      livenessProbe:
        httpGet: {port: http, path: /, scheme: HTTP, httpHeaders: [{name: X-Probe, value: a}]}
        successThreshold: 1
        terminationGracePeriodSeconds: 5
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}
      lifecycle: {postStart: {exec: {command: [sync]}}, preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: scheduling}
template:
  metadata: {labels: {app: web}, annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default}}
  spec:
    containers: [{name: app, image: app, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]
    resources: {requests: {cpu: 1}, limits: {cpu: 2}}
    serviceAccountName: app
    priorityClassName: high
    preemptionPolicy: Never
    runtimeClassName: sandbox
    overhead: {cpu: 1}
    activeDeadlineSeconds: 60
    hostname: web
    dnsPolicy: None
    dnsConfig: {nameservers: [10.0.0.1], searches: [example.com.], options: [{name: ndots, value: "2"}]}
    hostAliases: [{ip: 10.0.0.2, hostnames: [db.local]}]
    readinessGates: [{conditionType: example.com/ready}]
    schedulingGates: [{name: example.com/quota}]
    nodeSelector: {disk: ssd}
    tolerations: [{key: busy, operator: Equal, value: x, effect: NoExecute, tolerationSeconds: 5}, {operator: Exists}]
    topologySpreadConstraints:
      - maxSkew: 1
        minDomains: 2
        topologyKey: zone
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        labelSelector: {matchLabels: {app: web}}
        matchLabelKeys: [hash]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]
              matchFields: [{key: metadata.name, operator: In, values: [node]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: zone
            namespaces: [shop]
            labelSelector: {matchExpressions: [{key: app, operator: Exists}]}
            matchLabelKeys: [hash]
            mismatchLabelKeys: [tenant]
---
apiVersion: v1
kind: Pod
metadata: {name: security}
spec:
  os: {name: linux}
  hostUsers: false
  hostNetwork: false
  hostPID: false
  hostIPC: false
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    supplementalGroups: [5]
    supplementalGroupsPolicy: Strict
    seLinuxChangePolicy: Recursive
    fsGroupChangePolicy: Always
    seccompProfile: {type: Localhost, localhostProfile: app.json}
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}, {name: kernel.sem, value: "1"}]
  containers:
    - name: app
      image: app
      securityContext:
        privileged: false
        allowPrivilegeEscalation: false
        procMount: Unmasked
        capabilities: {add: [NET_ADMIN]}
        appArmorProfile: {type: Localhost, localhostProfile: app}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: spec}}
  containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  containers: [{name: app, image: app}]
  volumes:
    - {name: a, configMap: {name: settings, defaultMode: 420, items: [{key: a, path: a, mode: 256}]}}
    - name: b
      projected:
        sources:
          - secret: {name: token, items: [{key: a, path: a}]}
          - serviceAccountToken: {path: token, expirationSeconds: 600}
          - downwardAPI:
              items:
                - {path: labels, fieldRef: {fieldPath: metadata.labels}}
                - {path: memory, resourceFieldRef: {containerName: app, resource: limits.memory, divisor: 1Mi}}
    - name: c
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {a: b}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - {name: d, hostPath: {path: /var, type: Directory}}
    - {name: e, csi: {driver: csi.example.com, nodePublishSecretRef: {name: token}}}
    - {name: f, nfs: {server: nas, path: /export}}
    - {name: g, iscsi: {targetPortal: "nas:3260", iqn: "iqn.2001-04.com.example:disk", lun: 1, chapAuthSession: true, secretRef: {name: chap}}}
    - {name: h, fc: {targetWWNs: [a], lun: 1}}
    - {name: i, azureDisk: {diskName: a, diskURI: "https://example.com/a", kind: Shared, cachingMode: None}}
    - {name: j, flexVolume: {driver: a/b, options: {a: b}}}
    - {name: k, gitRepo: {repository: a, directory: b}}
    - {name: l, quobyte: {registry: "a:1", volume: b, tenant: c}}
    - {name: m, flocker: {datasetName: a}}
    - {name: o, scaleIO: {gateway: a, system: b, volumeName: c, secretRef: {name: d}}}
    - {name: p, storageos: {volumeName: a, volumeNamespace: b, secretRef: {name: c}}}
    - {name: q, gcePersistentDisk: {pdName: a, partition: 1}}
    - {name: r, cinder: {volumeID: a, secretRef: {name: b}}}
---
apiVersion: v1
kind: Pod
metadata: {name: shared}
spec:
  hostNetwork: true
  resources: {requests: {cpu: 3}, limits: {memory: 3Gi}}
  initContainers:
    - {name: first, image: a, resources: {requests: {cpu: 3}}, ports: [{containerPort: 80}]}
    - {name: sidecar, image: a, restartPolicy: Always, resources: {requests: {cpu: 1}}}
    - {name: last, image: a, resources: {requests: {cpu: 2}}}
  containers:
    - {name: web, image: a, resources: {limits: {cpu: 1, memory: 2Gi}}, ports: [{containerPort: 80}]}
    - {name: log, image: a, resources: {limits: {cpu: 1, memory: 1Gi}}, ports: [{containerPort: 81}]}
