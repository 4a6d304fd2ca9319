# What the custom kinds of well-known operators refer to, and what their controllers generate from them.
# `kinds` has the form of the config's `kinds`, so a user can add to it. Model-compiled from each operator's API.

# Objects that an operator's installation brings, so that no repository need hold their manifests.
installed:
  - {group: argoproj.io, kind: AppProject, name: default}
  # `flux bootstrap` and the Flux operator give this name to the source that they sync from.
  - {group: source.toolkit.fluxcd.io, kind: GitRepository, name: flux-system}
  - {group: source.toolkit.fluxcd.io, kind: OCIRepository, name: flux-system}
  - {group: source.toolkit.fluxcd.io, kind: Bucket, name: flux-system}

# Kinds whose operator makes Secrets and Services beside each resource, with names that start with the resource's own.
name-prefixes:
  - {group: postgresql.cnpg.io, kind: Cluster}
  - {group: postgres-operator.crunchydata.com, kind: PostgresCluster}
  - {group: k8s.mariadb.com, kind: MariaDB}
  - {group: rabbitmq.com, kind: RabbitmqCluster}
  - {group: kafka.strimzi.io, kind: Kafka}
  - {group: elasticsearch.k8s.elastic.co, kind: Elasticsearch}
  - {group: kibana.k8s.elastic.co, kind: Kibana}
  - {group: grafana.integreatly.org, kind: Grafana}
  - {group: k8s.keycloak.org, kind: Keycloak}

# The groups, and the single kinds, that people name after an app, and whose operator makes nothing for them but what
# `kinds` says. Any other custom resource may explain a missing object that has its name.
passive:
  - argoproj.io/Application
  - argoproj.io/ApplicationSet
  - argoproj.io/AppProject
  - autoscaling.k8s.io
  - bitnami.com
  - cert-manager.io
  - external-secrets.io
  - gateway.networking.k8s.io/GRPCRoute
  - gateway.networking.k8s.io/HTTPRoute
  - gateway.networking.k8s.io/TCPRoute
  - helm.toolkit.fluxcd.io
  - grafana.integreatly.org/GrafanaDashboard
  - keda.sh
  - kustomize.toolkit.fluxcd.io
  - monitoring.coreos.com/PodMonitor
  - monitoring.coreos.com/PrometheusRule
  - monitoring.coreos.com/ServiceMonitor
  - onepassword.com
  - route.openshift.io
  - source.toolkit.fluxcd.io
  - traefik.containo.us
  - traefik.io
  - volsync.backube

kinds:
  # Flux
  - group: kustomize.toolkit.fluxcd.io
    kind: Kustomization
    references:
      - group: source.toolkit.fluxcd.io
        kind: GitRepository
        kind-field: spec.sourceRef.kind
        name-field: spec.sourceRef.name
        namespace-field: spec.sourceRef.namespace
      - kind: ConfigMap
        kind-field: spec.postBuild.substituteFrom.kind
        name-field: spec.postBuild.substituteFrom.name
        optional-field: spec.postBuild.substituteFrom.optional
  - group: helm.toolkit.fluxcd.io
    kind: HelmRelease
    references:
      - group: source.toolkit.fluxcd.io
        kind: OCIRepository
        kind-field: spec.chartRef.kind
        name-field: spec.chartRef.name
        namespace-field: spec.chartRef.namespace
      - group: source.toolkit.fluxcd.io
        kind: HelmRepository
        kind-field: spec.chart.spec.sourceRef.kind
        name-field: spec.chart.spec.sourceRef.name
        namespace-field: spec.chart.spec.sourceRef.namespace
      - group: helm.toolkit.fluxcd.io
        kind: HelmRelease
        name-field: spec.dependsOn.name
        namespace-field: spec.dependsOn.namespace
      - kind: ConfigMap
        kind-field: spec.valuesFrom.kind
        name-field: spec.valuesFrom.name
        optional-field: spec.valuesFrom.optional
  - group: source.toolkit.fluxcd.io
    kind: HelmChart
    references:
      - {group: source.toolkit.fluxcd.io, kind: HelmRepository, kind-field: spec.sourceRef.kind, name-field: spec.sourceRef.name}
  - group: source.extensions.fluxcd.io
    kind: ArtifactGenerator
    provides:
      - {group: source.toolkit.fluxcd.io, kind: ExternalArtifact, name-field: spec.artifacts.name}
    references:
      - group: source.toolkit.fluxcd.io
        kind: GitRepository
        kind-field: spec.sources.kind
        name-field: spec.sources.name
        namespace-field: spec.sources.namespace
  - group: fluxcd.controlplane.io
    kind: FluxInstance
    provides:
      - {group: source.toolkit.fluxcd.io, kind: GitRepository, kind-field: spec.sync.kind, name-field: spec.sync.name}
  - group: notification.toolkit.fluxcd.io
    kind: Alert
    references:
      - {group: notification.toolkit.fluxcd.io, kind: Provider, name-field: spec.providerRef.name}
  - group: notification.toolkit.fluxcd.io
    kind: Provider
    references: &secret-ref
      - {kind: Secret, name-field: spec.secretRef.name}
  - {group: notification.toolkit.fluxcd.io, kind: Receiver, references: *secret-ref}
  - group: image.toolkit.fluxcd.io
    kind: ImagePolicy
    references:
      - group: image.toolkit.fluxcd.io
        kind: ImageRepository
        name-field: spec.imageRepositoryRef.name
        namespace-field: spec.imageRepositoryRef.namespace

  # Argo CD. A project is in Argo CD's own namespace, wherever its Applications are.
  - group: argoproj.io
    kind: Application
    references:
      - {group: argoproj.io, kind: AppProject, name-field: spec.project, any-namespace: true}
  - group: argoproj.io
    kind: ApplicationSet
    references:
      - {group: argoproj.io, kind: AppProject, name-field: spec.template.spec.project, any-namespace: true}
  - group: argoproj.io
    kind: Rollout
    references:
      - {kind: Service, name-field: spec.strategy.blueGreen.activeService}
      - {kind: Service, name-field: spec.strategy.blueGreen.previewService}
      - {kind: Service, name-field: spec.strategy.canary.canaryService}
      - {kind: Service, name-field: spec.strategy.canary.stableService}

  # Certificates
  - group: cert-manager.io
    kind: Certificate
    provides: &certificate
      - {kind: Secret, name-field: spec.secretName}
    references:
      - group: cert-manager.io
        kind: Issuer
        group-field: spec.issuerRef.group
        kind-field: spec.issuerRef.kind
        name-field: spec.issuerRef.name
  - {group: certmanager.k8s.io, kind: Certificate, provides: *certificate}
  - {group: networking.internal.knative.dev, kind: Certificate, provides: *certificate}

  # Secrets
  - group: external-secrets.io
    kind: ExternalSecret
    provides:
      - {kind: Secret, name-field: spec.target.name, default-name-field: metadata.name}
    references:
      - {group: external-secrets.io, kind: SecretStore, kind-field: spec.secretStoreRef.kind, name-field: spec.secretStoreRef.name}
  - group: external-secrets.io
    kind: ClusterExternalSecret
    provides:
      - {kind: Secret, name-field: spec.externalSecretSpec.target.name, default-name-field: spec.externalSecretName, any-namespace: true}
  - group: external-secrets.io
    kind: PushSecret
    references:
      - {group: external-secrets.io, kind: SecretStore, kind-field: spec.secretStoreRefs.kind, name-field: spec.secretStoreRefs.name}
  - group: bitnami.com
    kind: SealedSecret
    provides: &own-secret
      - {kind: Secret, name-field: metadata.name}
  - {group: onepassword.com, kind: OnePasswordItem, provides: *own-secret}
  - {group: access.strimzi.io, kind: KafkaAccess, provides: *own-secret}
  - {group: ricoberger.de, kind: VaultSecret, provides: *own-secret}
  - group: secrets.hashicorp.com
    kind: VaultStaticSecret
    provides: &vault
      - {kind: Secret, name-field: spec.destination.name}
  - {group: secrets.hashicorp.com, kind: VaultDynamicSecret, provides: *vault}
  - {group: secrets.hashicorp.com, kind: VaultPKISecret, provides: *vault}
  - {group: secrets.hashicorp.com, kind: HCPVaultSecretsApp, provides: *vault}
  - group: secrets-store.csi.x-k8s.io
    kind: SecretProviderClass
    provides:
      - {kind: Secret, name-field: spec.secretObjects.secretName}

  # Gateway API
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    references: &route
      - group: gateway.networking.k8s.io
        kind: Gateway
        group-field: spec.parentRefs.group
        kind-field: spec.parentRefs.kind
        name-field: spec.parentRefs.name
        namespace-field: spec.parentRefs.namespace
      - kind: Service
        group-field: spec.rules.backendRefs.group
        kind-field: spec.rules.backendRefs.kind
        name-field: spec.rules.backendRefs.name
        namespace-field: spec.rules.backendRefs.namespace
  - {group: gateway.networking.k8s.io, kind: GRPCRoute, references: *route}
  - {group: gateway.networking.k8s.io, kind: TLSRoute, references: *route}
  - {group: gateway.networking.k8s.io, kind: TCPRoute, references: *route}
  - {group: gateway.networking.k8s.io, kind: UDPRoute, references: *route}

  # OpenShift
  - group: project.openshift.io
    kind: Project
    provides: &project
      - {kind: Namespace, name-field: metadata.name, any-namespace: true}
  - {group: project.openshift.io, kind: ProjectRequest, provides: *project}
  - group: cloudcredential.openshift.io
    kind: CredentialsRequest
    provides:
      - {kind: Secret, name-field: spec.secretRef.name, namespace-field: spec.secretRef.namespace}
  - group: operators.coreos.com
    kind: ClusterServiceVersion
    provides:
      - {kind: ServiceAccount, name-field: spec.install.spec.permissions.serviceAccountName, any-namespace: true}
      - {kind: ServiceAccount, name-field: spec.install.spec.clusterPermissions.serviceAccountName, any-namespace: true}
      - {group: apps, kind: Deployment, name-field: spec.install.spec.deployments.name, any-namespace: true}

  # Hive, and the assisted installer
  - group: hive.openshift.io
    kind: ClusterDeployment
    references:
      - {kind: Secret, name-field: spec.pullSecretRef.name}
      - {kind: Secret, name-field: spec.provisioning.installConfigSecretRef.name}
      - {kind: Secret, name-field: spec.provisioning.sshPrivateKeySecretRef.name}
      - {group: hive.openshift.io, kind: ClusterImageSet, name-field: spec.provisioning.imageSetRef.name}
      - group: extensions.hive.openshift.io
        kind: AgentClusterInstall
        group-field: spec.clusterInstallRef.group
        kind-field: spec.clusterInstallRef.kind
        name-field: spec.clusterInstallRef.name
  - group: extensions.hive.openshift.io
    kind: AgentClusterInstall
    references:
      - {group: hive.openshift.io, kind: ClusterDeployment, name-field: spec.clusterDeploymentRef.name}
      - {group: hive.openshift.io, kind: ClusterImageSet, name-field: spec.imageSetRef.name, any-namespace: true}
      - {kind: ConfigMap, name-field: spec.manifestsConfigMapRef.name}
      - {kind: ConfigMap, name-field: spec.manifestsConfigMapRefs.name}
  - group: agent-install.openshift.io
    kind: InfraEnv
    references:
      - {kind: Secret, name-field: spec.pullSecretRef.name}
      - group: hive.openshift.io
        kind: ClusterDeployment
        name-field: spec.clusterRef.name
        namespace-field: spec.clusterRef.namespace

  # Databases and backups
  - group: postgresql.cnpg.io
    kind: ScheduledBackup
    references: &database
      - {group: postgresql.cnpg.io, kind: Cluster, name-field: spec.cluster.name}
  - {group: postgresql.cnpg.io, kind: Database, references: *database}
  - {group: postgresql.cnpg.io, kind: Pooler, references: *database}
  - group: volsync.backube
    kind: ReplicationSource
    references:
      - {kind: Secret, name-field: spec.restic.repository}

  # Others
  - group: grafana.integreatly.org
    kind: GrafanaDashboard
    references:
      - {kind: ConfigMap, name-field: spec.configMapRef.name, optional-field: spec.configMapRef.optional}
  - group: objectbucket.io
    kind: ObjectBucketClaim
    provides:
      - {kind: Secret, name-field: metadata.name}
      - {kind: ConfigMap, name-field: metadata.name}
  - group: serving.knative.dev
    kind: Service
    provides:
      - {kind: Service, name-field: metadata.name}
