image:
  # Build it from the Dockerfile, and push it to your own registry.
  repository: keepwarm
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the release's objects. RELEASE-keepwarm by default.
fullnameOverride: ""

# Two by default. With no config.kafka, one pod runs a broker of its own.
replicas: null

# The worker's configuration, as docs/configuration.md gives it. redis is required, and without teams
# so are origins and caches. Write secrets as ${NAME}, and supply them below. The chart sets admin, gateway, include and stateDir.
config: {}

# Teams' files, as docs/teams.md gives them. Running workers take on any change to their contents.
teams:
  enabled: false
  # By name, such as depot: {owner: depot, caches: {...}}.
  files: {}
  # ConfigMaps that teams keep themselves, with keys that end in .yaml. They need not exist yet.
  # A change to this list restarts the workers.
  configMaps: []

# Existing Secrets whose keys become environment variables.
envFromSecrets: []
# Existing Secrets that are mounted at /etc/keepwarm-secrets/NAME, such as a private CA.
mountSecrets: []
env: []

admin:
  port: 8080
  # The status page is refused without a token.
  tokenSecret:
    name: ""
    key: token

# The port that serves values, behind a Service named RELEASE-keepwarm-gateway.
gateway:
  enabled: false
  port: 8081
  # Required with enabled.
  tokenSecret:
    name: ""
    key: token
  # For each worker.
  maxConnections: 12000
  maxWaiters: 10000
  # For how long a stopping pod goes on serving, while the Service stops routing to it.
  drain: 5s

# text or json.
logFormat: text

# The heap is the memory limit less 448 MiB, which RocksDB, buffers, threads and the JVM take.
# A million keys in demand need a heap of 512 MiB.
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 1Gi
javaOptions: ""

# A worker stops within 35 s, of which running loads get 15 s.
terminationGracePeriodSeconds: 45

# The planner's state can be restored from Kafka, so a volume only makes a restart faster.
# With no config.kafka, it is what keeps the demand when the pod is replaced.
state:
  # With true, the workers are a StatefulSet with a volume each.
  persistent: false
  size: 2Gi
  storageClass: ""

# Images with loaders or JDBC drivers. Each needs cp; the files in its folder join the class path.
#   - {image: example/loaders:1, path: /jars}
extraJars: []
# For the workers and the topics job.
extraVolumes: []
extraVolumeMounts: []
# Beside each worker. The topics job gets none, as it could not end while one runs.
extraContainers: []

topicsJob:
  # Creates the topics before each install and upgrade, so that the workers need no right to.
  enabled: false
  # Secrets for the job alone. Their variables override the workers'.
  envFromSecrets: []
  # They override the workers', such as to turn a mesh's sidecar off.
  podAnnotations: {}
  podLabels: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
# Spreads the workers over these topologies, where the cluster can.
spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
nodeSelector: {}
tolerations: []
affinity: {}
# On every object and pod.
commonLabels: {}
# On the workers' pods and the topics job's.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
# An existing account, or the name of the one to create.
serviceAccountName: ""
serviceAccount:
  # The topics job runs before the release exists, so it then gets an account of its own, with -topics after the name.
  create: false
  # Such as a cloud role.
  annotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault

autoscaling:
  # none, hpa or keda. Both scale on the planner's lag: an origin's limits hold for the whole
  # fleet, so more workers would not shorten a rebuilder's.
  kind: none
  # Never zero: with no worker, no timer fires.
  minReplicas: 2
  # Lowered to the number of partitions.
  maxReplicas: 6
  lagPerWorker: 50000
  hpa:
    # An external metric with a consumergroup label, as kafka_exporter's is through an adapter.
    metric: kafka_consumergroup_lag
  keda:
    # config.kafka.bootstrapServers by default. KEDA's own pod must be able to resolve them.
    bootstrapServers: ""
    # The name of a TriggerAuthentication, for SASL or TLS.
    authentication: ""

serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # The labels of this release's series. By default those that the ServiceMonitor gives: its namespace and job.
  selector: ""
  # By default the runbook that the workers serve. Set a copy's address, to have it while they are down.
  runbookUrl: ""
  # By alert, as files/alerts.yaml names them. The threshold is the number that ends its expression.
  #   KeepwarmLagHigh: {threshold: 60, for: 10m, severity: critical}
  #   KeepwarmPaused: {enabled: false}
  alerts: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # Who may reach the admin port. With none, the pods of this namespace.
  from: []
  # The same for the gateway.
  gatewayFrom: []
  # With any rules here, all other outgoing traffic but DNS is refused.
  egress: []
