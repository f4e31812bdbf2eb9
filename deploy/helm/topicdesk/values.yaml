image:
  # Required: where you have pushed the image.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Required: a Secret of your own. Each of its keys is a variable that the config can name.
existingSecret: ""

# topicdesk.toml, as YAML. docs/configuration.md has the keys. It goes into a ConfigMap, so name secrets as ${KEY}.
config:
  server:
    # Required, unless the ingress is on.
    public_url: ""
    secret_key: ${SECRET_KEY}
    metrics_token: ${METRICS_TOKEN}
  database:
    url: ${DATABASE_URL}
  oidc:
    issuer: ""
    client_id: topicdesk
    client_secret: ${OIDC_CLIENT_SECRET}
  clusters: []

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false
  className: ""
  host: ""
  # Empty where TLS ends before the ingress, or its default certificate serves.
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# For certificates and other files that the config names.
extraVolumes: []
extraVolumeMounts: []
extraEnv: []

resources:
  requests: { cpu: 100m, memory: 256Mi }
  # Schemas and messages are read in child processes, which count too.
  limits: { memory: 2Gi }

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
