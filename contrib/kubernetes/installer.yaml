# Installs agentsbx on each node with the label agentsbx.io/runtime=true, the same that the
# RuntimeClasses select. Build the image from the Dockerfile here, and put its name below.
# A ConfigMap named agentsbx-policy, with the key policy.json, becomes the nodes' policy file.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agentsbx-installer
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: agentsbx-installer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentsbx-installer
    spec:
      nodeSelector:
        agentsbx.io/runtime: "true"
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      hostPID: true
      initContainers:
        - name: install
          image: agentsbx-installer:0.1.0
          securityContext:
            privileged: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: policy
              mountPath: /policy
              readOnly: true
      containers:
        # A DaemonSet's pod must keep running. It is ready once the node is set up.
        - name: done
          image: agentsbx-installer:0.1.0
          command: [sh, -c, "trap exit TERM; sleep inf & wait"]
          securityContext:
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 1m
              memory: 4Mi
      volumes:
        - name: policy
          configMap:
            name: agentsbx-policy
            optional: true
