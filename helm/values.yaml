# docs/operate/deploying.md has an example. A secret is { name, key } of an existing Secret; an empty name omits it.

image:
  # Godwit is on no public registry: build the image, with your agents, and push it to yours.
  repository: godwit
  # Empty for the chart's appVersion. May end in @sha256:...
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Your godwit.yaml, as text (--set-file config=godwit.yaml) or as YAML. It replaces the image's, at /app/godwit.yaml.
config:

# Where people and outside systems reach the API. Empty for the Ingress's address, which is https only with tlsSecret.
publicUrl: ""

databaseUrl: { name: godwit, key: DATABASE_URL }
adminKey: { name: godwit, key: GODWIT_ADMIN_KEY }

temporal:
  address: temporal-frontend.temporal:7233
  namespace: default
  taskQueue: godwit
  # The base of links to Temporal UI.
  uiUrl: ""
  # For Temporal Cloud.
  apiKey: { name: "", key: TEMPORAL_API_KEY }
  tls:
    # Setting an API key, or any of the values below, also enables TLS.
    enabled: false
    serverName: ""
    ca: { name: "", key: ca.crt }
    # For mTLS: the name of a Secret with tls.crt and tls.key.
    clientSecret: ""

langfuse:
  url: ""
  # The base of links to Langfuse, if people reach it at a different address than pods do.
  uiUrl: ""
  projectId: ""
  publicKey: { name: "", key: LANGFUSE_PUBLIC_KEY }
  secretKey: { name: "", key: LANGFUSE_SECRET_KEY }

# Variables for every pod, overriding the chart's. Each is NAME: text, or NAME: { secretKeyRef: ... }.
env: {}
envFrom: []
volumes: []
volumeMounts: []

# Must already exist, since the hooks run before a first install creates anything. Godwit calls no Kubernetes API.
serviceAccountName: ""
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

api:
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 384Mi }
    # Node.js takes half of the limit for its heap, and the API's limits on input assume a heap of 1 GiB.
    limits: { memory: 2Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 6, targetCpuPercent: 70, metrics: [] }
  disruptionBudget: { enabled: true, maxUnavailable: 1 }
  # Topology keys over which pods are spread evenly, where possible.
  spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
  # The grace period for requests in flight when a pod is terminated.
  drainSeconds: 25
  env: {}
  envFrom: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

worker:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 768Mi }
    # For a heap of 2 GiB.
    limits: { memory: 4Gi }
  # Workers that mostly wait for models use little CPU: add godwit_worker_activities to metrics, if an adapter serves it.
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 10, targetCpuPercent: 70, metrics: [] }
  disruptionBudget: { enabled: true, maxUnavailable: 1 }
  spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
  # Set it above your slowest call. An interrupted call is repeated, or blocks its mission if it is unsafe.
  drainSeconds: 120
  # Put the keys of models and tools here, so that the API's pods do not get them.
  env: {}
  envFrom: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# A host for Python agents, beside each worker. Workers get GODWIT_HOST_URL and GODWIT_HOST_SECRET for your godwit.yaml.
host:
  # With its tag. Empty for none.
  image: ""
  # Empty for the image's.
  command: []
  # At least 16 characters.
  secret: { name: godwit, key: GODWIT_HOST_SECRET }
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }
  # The secrets of its tools. It gets none of the variables above.
  env: {}
  envFrom: []

# A Job that migrates the database before each install and upgrade. It and the check are scheduled like workers.
migrate:
  enabled: true
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 512Mi }
  # For example, a DATABASE_URL whose role may change the schema.
  env: {}
  podAnnotations: {}

# A Job, after the migration, that replays the open missions against the new image and configuration, and stops the
# upgrade if one would break. It has a worker's environment and resources.
check:
  enabled: false
  podAnnotations: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

# Routes everything but /metrics, /healthz and /readyz.
ingress:
  enabled: false
  host: ""
  className: ""
  # By default ingress-nginx rejects a body over 1 MiB and ends a long poll after 60 s. Other controllers ignore these.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 100m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3660"
  # The name of a Secret with the host's certificate.
  tlsSecret: ""

networkPolicy:
  enabled: true
  # Peers that may reach the API. Empty for any.
  apiFrom: []
  # Peers that may reach the API and the workers, for their metrics. Nothing else reaches a worker.
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  # Egress rules, in addition to DNS. Empty allows all.
  egress: []

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
