# One run of an agent's code. If a limit stops it, `kubectl describe pod -l job-name=agent-step`
# says which.
apiVersion: batch/v1
kind: Job
metadata:
  name: agent-step
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      annotations:
        io.agentsbx.timeout: 1m
        io.agentsbx.output: 100k
    spec:
      runtimeClassName: agentsbx
      restartPolicy: Never
      # The code gets neither the cluster's token nor its services' addresses.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: step
          image: busybox:1.36
          command: [sh, -c, "echo hello from $(ls /sys/class/net)"]
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
