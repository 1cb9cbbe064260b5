# The image of installer.yaml. After `make deb`, from the top of the source:
#   docker build -f contrib/kubernetes/Dockerfile -t agentsbx-installer:0.1.0 .
FROM busybox:1.36
COPY build/agentsbx_*.deb /agentsbx.deb
COPY contrib/kubernetes/install-node /install-node
CMD ["/install-node"]
