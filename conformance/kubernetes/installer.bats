# contrib/kubernetes, from a node that has never seen agentsbx to a finished Job.

load cluster

CONTRIB=$BATS_TEST_DIRNAME/../../contrib/kubernetes

build_more_images() {
    local context=$BATS_FILE_TMPDIR/context image
    image=docker.io/library/$(awk '$1 == "image:" { print $2; exit }' "$CONTRIB/installer.yaml")
    install -D -t "$context/build" "$BUILD_DIR"/agentsbx_*.deb &&
        install -D -t "$context/contrib/kubernetes" "$CONTRIB/install-node" &&
        podman build --quiet --pull-never --file "$CONTRIB/Dockerfile" --tag "$image" "$context" >&2 &&
        echo "$image"
}

setup_file() {
    prepare_node
    : >/etc/apt/sources.list
    rm -rf /etc/apt/sources.list.d
    boot_node
}

roll_out() {
    kubectl --namespace kube-system rollout status daemonset/agentsbx-installer \
        --timeout "${AWAIT_SECONDS}s" || fail "$(tail -n 15 /var/log/pods/kube-system_*/install/*)"
}

@test "the DaemonSet installs the runtime and a policy, and the sample Job runs under it" {
    # The installer enters the namespaces of pid 1, which must be the test's node.
    start_pod scout 'exec payload idle' 'del(.spec.runtimeClassName) | .spec.hostPID = true'
    assert_contains "$(kubectl exec scout -- cat /proc/1/cmdline | tr '\0' ' ')" "$NODE"

    kubectl --namespace kube-system create configmap agentsbx-policy \
        --from-literal 'policy.json={"profiles": {"build": {"allow": ["example.org"]}}}'
    kubectl apply --validate=strict --filename "$CONTRIB/runtimeclasses.yaml" \
        --filename "$CONTRIB/installer.yaml"
    roll_out
    on_node dpkg --verify agentsbx
    assert_contains "$(containerd config dump)" runtimes.agentsbx-build runtimes.runc

    kubectl apply --validate=strict --filename "$CONTRIB/job.yaml"
    wait_for job/agent-step condition=Complete
    assert_equal "$(kubectl logs job/agent-step)" 'hello from lo'
    assert_json "$(kubectl get pods --selector job-name=agent-step --output json)" \
        '.items[0].spec | .overhead.memory == "8Mi" and .nodeSelector["agentsbx.io/runtime"] == "true"'

    # A second run finds nothing to restart.
    kubectl --namespace kube-system rollout restart daemonset/agentsbx-installer
    roll_out
    [[ -e $NODE/containerd.2.log && ! -e $NODE/containerd.3.log ]]
}
