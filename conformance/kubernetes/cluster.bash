# A cluster for each file of this folder, and the ways that its tests make and watch pods.
# shellcheck disable=SC2016,SC2034 # jq's variables; ours are for the tests

load ../lib/harness
load ../lib/podman

NODE=$BATS_FILE_TMPDIR/node
REMOTE_ADDRESS=192.0.2.10
export KUBECONFIG=$NODE/kubeconfig KUBECACHEDIR=$NODE/cache
export PATH=$BATS_TEST_DIRNAME/../../build/conda/kubernetes/bin:/usr/local/sbin:$PATH
export AWAIT_SECONDS=$((60 * ${TEST_SLOWNESS:-1}))

# The node's one link leads to a host of the test's own, in the namespace "remote".
make_network() {
    ip netns add remote
    ip link add uplink type veth peer name eth0 netns remote
    ip address add 192.0.2.1/24 dev uplink
    ip link set uplink up
    ip route add default via "$REMOTE_ADDRESS"
    ip -netns remote address add "$REMOTE_ADDRESS/24" dev eth0
    ip -netns remote link set eth0 up
    ip -netns remote route add default via 192.0.2.1
}

# A file that needs more images defines build_more_images, which prints their names.
make_images() {
    local more=()
    start_podman
    tar -C /usr/bin -ch catatonit |
        podman import --quiet --change 'ENTRYPOINT ["/catatonit", "-P"]' - localhost/pause
    [[ $(type -t build_more_images) != function ]] || more=("$(build_more_images)")
    podman save --quiet --multi-image-archive -o "$NODE/images.tar" "$IMAGE" pause "${more[@]}"
    stop_podman
}

configure_node() {
    install -D -m 644 "$BATS_TEST_DIRNAME/containerd.toml" /etc/containerd/config.toml
    install -D -m 644 "$BATS_TEST_DIRNAME/network.conflist" /etc/cni/node.d/pods.conflist
    jq -n '{apiVersion: "v1", kind: "Config", "current-context": "test",
        contexts: [{name: "test", context: {cluster: "test", user: "test"}}],
        users: [{name: "test", user: {token: "test"}}],
        clusters: [{name: "test",
            cluster: {server: "https://127.0.0.1:6443", "insecure-skip-tls-verify": true}}]}' \
        >"$KUBECONFIG"
}

prepare_node() {
    command -v kubelet etcd kube-apiserver >/dev/null ||
        fail 'the programs of Kubernetes are missing: run contrib/setup packages kubernetes' || return
    mkdir "$NODE"
    make_images
    make_network
    configure_node
}

boot_node() {
    unshare --pid --fork --kill-child --mount-proc catatonit -- "$BATS_TEST_DIRNAME/node" "$NODE" \
        &>"$NODE/node.log" 3>&- 4>&- &
    export NODE_PARENT=$!
    await text "$NODE/node.log" 'the node is up' || fail "$(tail -n 5 "$NODE"/*.log)" || return
    kubectl label node node agentsbx.io/runtime=true
    wait_for node/node condition=Ready
}

# start_cluster [POLICY]: set up as the manual says.
start_cluster() {
    prepare_node
    (($# == 0)) || write_policy "$1"
    "$AGENTSBX" setup containerd --apply
    boot_node
    "$AGENTSBX" setup kubernetes --apply
}

teardown_file() {
    [[ -n ${NODE_PARENT:-} ]] || return 0
    local first
    first=$(pgrep --parent "$NODE_PARENT")
    kill -KILL "$first"
    await exit "$NODE_PARENT"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
        kubectl get events --field-selector type=Warning
        kubectl get pods
    fi
    stop_background_jobs
    assert_no_sanitizer_report
}

# Not through the harness's deadline, which would kill the cluster as well.
kubectl() {
    timeout --foreground $((2 * AWAIT_SECONDS)) kubectl "$@" 3>&- 4>&-
}

on_node() {
    nsenter --target "$(pgrep --parent "$NODE_PARENT")" --mount --pid -- "$@"
}

# wait_for OBJECT CONDITION [FLAG...]
wait_for() {
    kubectl wait --timeout "${AWAIT_SECONDS}s" "$1" --for "$2" "${@:3}"
}

# wait_for_field POD PATH [VALUE]
wait_for_field() {
    wait_for "pod/$1" "jsonpath={$2}${3:+=$3}"
}

# pod_json NAME SCRIPT [FILTER]: a pod of one container. In the jq filter, `main` is that container,
# `container(NAME; SCRIPT)` makes another, and `ask(KEY; VALUE)` is a request to the policy.
pod_json() {
    jq -n --arg name "$1" --arg script "$2" --arg image "$IMAGE" '
        def container($name; $script): {$name, $image, command: ["sh", "-c", $script]};
        def main: .spec.containers[0];
        def ask($key; $value): .metadata.annotations["io.agentsbx." + $key] = $value;
        {apiVersion: "v1", kind: "Pod", metadata: {$name},
         spec: {runtimeClassName: "agentsbx", restartPolicy: "Never", dnsPolicy: "Default",
                terminationGracePeriodSeconds: 5, containers: [container("main"; $script)]}}
        | '"${3:-.}"
}

create_pod() {
    pod_json "$@" | kubectl create --filename -
}

# The same, and waits until it is ready.
start_pod() {
    create_pod "$@" && wait_for "pod/$1" condition=Ready
}

# await_log POD TEXT [CONTAINER]
await_log() {
    local logs=("/var/log/pods/default_$1_"*"/${3:-main}")
    await text "${logs[0]}/0.log" "$2"
}

# pod_field POD PATH
pod_field() {
    kubectl get pod "$1" --output "jsonpath={$2}"
}

# pod_record POD [FLAG...]: of its first container.
pod_record() {
    local id
    id=$(pod_field "$1" '.status.containerStatuses[0].containerID')
    "$AGENTSBX" result "${@:2}" "${id#containerd://}"
}
