image:
  # Required: where you have pushed what the Containerfile builds.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# On every node's own addresses.
port: 9797
clusterDomain: cluster.local
# On the node. A release has its store in NAMESPACE/RELEASE below it.
stateDir: /var/lib/warmwire-pods

# The sections of warmwire.conf, with its keys. Without paths, each node keeps TCP warm to the next.
#   paths:
#     rail: {transport: rdma, devices: "mlx5_[0-7]", peer: "next:1"}
#   sweeps:
#     nightly: {path: rail, at: "02:00"}
paths: {}
sweeps: {}
daemon: {}
fleet: {}

# A Secret with the key "token". Without one, the chart draws a token and keeps it across upgrades.
tokenSecret: ""
# A Secret with tls.crt, tls.key and ca.crt. The certificate must name every node's address.
tlsSecret: ""

# What the pod is given for each transport that a path uses. A container can open a device only if
# it is privileged, or if a device plugin has handed it over as one of its resources.
transports:
  tcp: {capabilities: [], resources: {}, privileged: false}
  # NET_ADMIN lifts net.core.rmem_max, for sweeps at full rate.
  udp: {capabilities: [], resources: {}, privileged: false}
  # /dev/infiniband: for example, resources: {rdma/hca_shared_devices_a: 1}
  rdma: {capabilities: [IPC_LOCK], resources: {}, privileged: false}
  # /dev/infiniband or /dev/cxi*: for example, resources: {vpc.amazonaws.com/efa: 1}
  ofi: {capabilities: [IPC_LOCK], resources: {}, privileged: false}
  # /dev/vfio or /dev/infiniband, and for example resources: {hugepages-2Mi: 256Mi}
  dpdk: {capabilities: [IPC_LOCK, NET_ADMIN, NET_RAW], resources: {}, privileged: false}
# Whatever the transports. NET_ADMIN reads optical modules.
capabilities: []
# Names the tasks that disturb a trial.
hostPID: false

# A CPU limit throttles sweeps.
resources:
  requests: {cpu: 100m, memory: 128Mi}

nodeSelector: {kubernetes.io/os: linux}
affinity: {}
tolerations:
  - {operator: Exists, effect: NoSchedule}
priorityClassName: ""
runtimeClassName: ""
env: {}
podLabels: {}
podAnnotations: {}
maxUnavailable: 10%

# These two need the Prometheus Operator. The labels are those by which yours selects.
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
