# Pods as they start, change and go, under the default policy.
# shellcheck disable=SC2016,SC2154 # the container's variables; bats' run sets stderr

load cluster

setup_file() {
    start_cluster
}

# Prints all on the node that belongs to a pod or to the runtime.
traces_of_pods() {
    on_node ps -e -o args= | grep -E '[a]gentsbx|[k]eeper|[p]ayload|[c]atatonit -P' |
        grep -vF -e "$BATS_TEST_DIRNAME" -e "$NODE" || true
    on_node cat /proc/self/mountinfo | grep -E '/run/(containerd|netns/cni)' || true
    find /sys/fs/cgroup -path '*/kubepods/*pod*/*' -type d
    find /run/containerd/agentsbx -mindepth 2 -maxdepth 2 -not -name '.*'
}

@test "50 pods come and go and leave nothing behind" {
    pod_json pod 'echo ran' '. as $pod | {apiVersion: "v1", kind: "List",
        items: [range(50) | . as $number | $pod | .metadata.name += "-\($number)"]}' |
        kubectl create --filename -
    wait_for pods 'jsonpath={.status.phase}=Succeeded' --all --timeout $((2 * AWAIT_SECONDS))s
    assert_equal "$(grep -rlx '.* stdout F ran' /var/log/pods | wc -l)" 50
    start_pod last 'exec payload idle'
    assert_contains "$(traces_of_pods)" payload agentsbx kubepods
    kubectl delete pods --all
    # A supervisor ends a moment after its container.
    on_node sh -c 'pgrep agentsbx | xargs --no-run-if-empty /run/await exit'
    assert_equal "$(traces_of_pods)" ''
}

@test "init containers run first, and a failed container is restarted" {
    start_pod twice 'cat /mnt/from-init; mkdir /mnt/ran && exit 3; exec payload idle' '
        .spec += {restartPolicy: "OnFailure", volumes: [{name: "shared", emptyDir: {}}],
                  initContainers: [container("init"; "echo prepared >/mnt/from-init")]}
        | (main, .spec.initContainers[0]).volumeMounts = [{name: "shared", mountPath: "/mnt"}]'
    wait_for_field twice '.status.containerStatuses[0].lastState.terminated.exitCode' 3
    wait_for_field twice '.status.containerStatuses[0].restartCount' 1
    run -0 kubectl logs twice --container main --previous
    assert_lines prepared
}

@test "kubectl exec passes streams, a terminal and its resizes, and waits for no background child" {
    start_pod shell 'exec payload idle'
    run -5 --separate-stderr kubectl exec -i shell -- sh -c 'cat; echo err >&2; exit 5' <<<in
    assert_equal "$output/${stderr_lines[0]}" in/err
    run -0 kubectl exec shell -- sh -c 'sleep 600 & echo done'
    assert_lines 'done'
    run -0 terminal size=30x90 expect=ready size=40x100 expect='40 100' send=$'\3' -- \
        kubectl exec -it shell -- sh -c '
            trap "stty size" WINCH; trap "exit 0" INT
            test -t 0 && echo ready; while :; do sleep 60 & wait; done' 3>&- 4>&-
}

@test "an exec probe works, and one that times out leaves nothing behind" {
    # The first probe hangs, with a child in a session of its own; the later ones pass.
    start_pod probed 'exec payload idle' 'main.readinessProbe = {periodSeconds: 1, timeoutSeconds: 3,
        exec: {command: ["sh", "-c", "mkdir /tmp/hung || exit 0; setsid sleep 601 & sleep 602"]}}'
    assert_json "$(pod_record probed --execs)" '.[0].exitCode == 137 and any(.exitCode == 0)'
    run -0 kubectl exec probed -- ps -o comm
    assert_contains "$output" payload
    assert_lacks "$output" sleep
}

@test "a pod is resized in place" {
    start_pod sized 'exec payload idle' 'main.resources =
        {requests: {cpu: "10m", memory: "16Mi"}, limits: {cpu: "200m", memory: "64Mi"}}'
    kubectl patch pod sized --subresource resize --patch '{"spec": {"containers":
        [{"name": "main", "resources": {"limits": {"cpu": "500m", "memory": "128Mi"}}}]}}'
    wait_for_field sized '.status.containerStatuses[0].resources.limits.memory' 128Mi
    wait_for_field sized '.status.containerStatuses[0].resources.limits.cpu' 500m
    run -0 kubectl exec sized -- sh -c 'cd /sys/fs/cgroup
        cat memory.max cpu.max 2>/dev/null || cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us'
    assert_matches "$output" "^$((128 << 20))"$'\n50000'
    assert_equal "$(pod_field sized '.status.containerStatuses[0].restartCount')" 0
}

@test "a running sandbox survives a restart of containerd, still supervised" {
    start_pod survivor 'exec payload idle'
    await_log survivor ready
    on_node systemctl restart containerd
    # The kubelet has reconnected once it can start another pod.
    start_pod newcomer 'exec payload idle'
    run -0 kubectl exec survivor -- sh -c 'ls /sys/class/net; killall -USR1 payload'
    assert_lines lo
    await_log survivor USR1
    kubectl exec survivor -- killall payload || true
    wait_for_field survivor '.status.containerStatuses[0].state.terminated.exitCode' 42
    assert_json "$(pod_record survivor)" '.reason == "exited" and .exitCode == 42'
}
