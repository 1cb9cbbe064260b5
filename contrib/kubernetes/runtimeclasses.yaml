# What `agentsbx setup kubernetes` prints where there is no policy file.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx
handler: agentsbx
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx-strict
handler: agentsbx-strict
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx-standard
handler: agentsbx-standard
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx-light
handler: agentsbx-light
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx-minimal
handler: agentsbx-minimal
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentsbx-gvisor
handler: agentsbx-gvisor
overhead:
  podFixed:
    cpu: 10m
    memory: 8Mi
scheduling:
  nodeSelector:
    agentsbx.io/runtime: "true"
