apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Only the test can reach its network namespace.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 4096
makeIPTablesUtilChains: false
resolvConf: ""
# A full disk of the machine's is no reason to evict pods or drop images.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
